// The shared memory of one team's slots, and the agreement by which its members begin to use it.
//
// The first member creates the block and invites the others, who attach whenever they next look. Nobody
// waits: until all have attached, calls go by messages. One atomic word decides for each call. It holds how
// many have attached, and the number of the last call that any of those has given to messages. The
// invariants:
// - A member records its earlier calls in the same update that counts it as attached.
// - Once attached, it gives a later call to messages only by raising that number, and may do so only
//   while some member is missing.
// So when all have attached the number is final, and every member uses the slots for just the calls after it.
#pragma once

#include <memory>

#include "coll/resources.hpp"
#include "coll/slots/layout.hpp"
#include "host/mailbox.hpp"
#include "host/shared_block.hpp"

namespace hawser::coll::slots {

struct Invitation {
    host::BlockId block;
    std::uint64_t key;    // Also in the block, which may have been freed and its place reused.
    std::uint64_t calls;  // How many the team has made that slots could have served.
};

class SlotMemory {
public:
    // Each is null if the team has not earned the memory with its calls, or it cannot be had.
    // `last_call` is the number of the last call that this member has given to messages.
    static std::unique_ptr<SlotMemory> create(Resources& resources, int members, std::uint64_t calls,
                                              std::uint64_t last_call);
    static std::unique_ptr<SlotMemory> attach(Resources& resources, int members, int own,
                                              const Invitation& invitation, std::uint64_t last_call);

    SlotMemory(Resources& resources, int members, int own, AddressSpaceGrant grant,
               std::unique_ptr<host::SharedBlock> block);
    ~SlotMemory();

    Invitation invitation(std::uint64_t calls) const { return {block_->id(), head(*block_).key, calls}; }

    enum class Verdict : std::uint8_t { messages, slots, cancelled };
    // With `last_chance`, the attempt is cancelled for everyone if a member is still missing.
    Verdict decide(std::uint64_t call, bool last_chance);

    const AreaLayout& layout() const { return layout_; }
    MemberArea* area_of(int member) const {
        return reinterpret_cast<MemberArea*>(block_->mapping().start() + AreaLayout::alignment +
                                             member * layout_.bytes());
    }
    // A bit for each member that waits for room, and so must be woken when another finishes a round.
    std::span<std::atomic<std::uint64_t>> room_waiters() const {
        return std::span(head(*block_).room_waiters).first((members_ + 63) / 64);
    }

private:
    struct Agreement {
        std::uint64_t attached : 15;
        std::uint64_t cancelled : 1;
        std::uint64_t last_call : 48;
    };
    struct Head {
        std::uint64_t key;
        std::atomic<std::uint64_t> users;  // Once it has fallen to 0, nobody attaches.
        std::atomic<Agreement> agreement;
        alignas(
            false_sharing_range) std::array<std::atomic<std::uint64_t>, host::most_members / 64> room_waiters;
    };
    static constexpr std::size_t head_at = host::SharedBlock::reserved_bytes;
    static_assert(head_at + sizeof(Head) <= AreaLayout::alignment &&
                  std::atomic<Agreement>::is_always_lock_free);
    static Head& head(const host::SharedBlock& block) {
        return *reinterpret_cast<Head*>(block.mapping().start() + head_at);
    }

    SlotUsage& usage_;
    std::uint64_t members_;
    AreaLayout layout_;
    AddressSpaceGrant grant_;
    std::unique_ptr<host::SharedBlock> block_;
    pid_t process_ = getpid();
};

}  // namespace hawser::coll::slots
