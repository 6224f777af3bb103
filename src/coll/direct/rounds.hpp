// How the members of a team on one host pass data with no messages: in numbered rounds, each posts
// on its own board and reads the others'. A post's flag and its first bytes share a cache line.
#pragma once

#include <array>
#include <atomic>
#include <vector>

#include "coll/choice.hpp"
#include "p2p/messenger.hpp"
#include "transport/shm/boards.hpp"

namespace hawser::coll::direct {

using Round = std::uint64_t;

// What a member thinks that the call is. Readers compare it with their own.
struct Signature {
    std::uint64_t bytes;
    Family family;
    std::uint8_t root = 0;
};

class Rounds {
public:
    static constexpr std::size_t largest_post = 32 << 10;
    // A member may post this far ahead of the slowest reader.
    static constexpr Round window = 31;

    // `boards` are the members', in rank order.
    Rounds(p2p::Messenger& messenger, const Team& team, const transport::shm::Waker& waker,
           std::vector<transport::shm::Board> boards);

    int rank() const { return rank_; }
    int size() const { return size_; }

    // Tells the observer, if there is one, that this member gives `bytes` to `reader` or to all others.
    static constexpr int all_others = -1;
    void account(std::size_t bytes, int reader = all_others) const {
        if (messenger_.observer()) [[unlikely]]
            tell_observer(bytes, reader);
    }

    // Numbers the next rounds. Every member takes the same ones, whether or not it posts in them.
    Round take(Round count = 1) { return std::exchange(next_, next_ + count); }

    // Posts the `bytes` that `fill(to)` writes.
    template <typename Fill>
    void post(Round round, const Signature& signature, std::size_t bytes, Fill&& fill) {
        if (round > all_finished_ + window && !await_room(round)) [[unlikely]]
            return;
        Slot& slot = own_->slots[round % slot_count];
        const bool small = bytes <= sizeof slot.small;
        const std::uint32_t offset = small ? offset_of(slot.small.data()) : spill(bytes);
        fill(reinterpret_cast<std::byte*>(own_) + offset);
        if (faulted()) [[unlikely]]
            return;  // What `fill` had to read never came.
        slot.bytes = signature.bytes;
        slot.family = signature.family;
        slot.root = signature.root;
        slot.offset = offset;
        slot.round.store(round, std::memory_order_release);  // Pairs with the acquire in await().
        if (round + slots_fetched_ahead <= all_finished_ + window)
            prefetch_for_writing(&own_->slots[(round + slots_fetched_ahead) % slot_count]);
        wake_others();
    }

    // Waits for a member's post. Null, with the fault noted, if a member is lost or disagrees.
    const std::byte* read(int member, Round round, const Signature& signature) {
        const Slot* slot = await(member, round);
        if (slot && slot->bytes == signature.bytes && slot->family == signature.family &&
            slot->root == signature.root) [[likely]]
            return reinterpret_cast<const std::byte*>(layouts_[member]) + slot->offset;
        if (slot) note_disagreement(member, *slot, signature);
        return nullptr;
    }

    // This member reads nothing more of this round, nor of those before it.
    void finish(Round round) {
        own_->finished.store(round, std::memory_order_release);  // Pairs with await_room().
        wake_others();
    }

    bool faulted() const { return fault_.fault != Fault::none; }
    p2p::Outcome take_fault() { return std::exchange(fault_, {}); }

private:
    // So that a member that only posts does not wait for each slot in turn.
    static constexpr Round slots_fetched_ahead = 4;
    static constexpr std::size_t slot_count = window + 1;

    struct alignas(false_sharing_range) Slot {
        std::atomic<Round> round;
        std::uint64_t bytes;
        std::uint32_t offset;  // Of the data, from the start of the board.
        Family family;
        std::uint8_t root;
        alignas(8) std::array<std::byte, 232> small;
    };
    static_assert(sizeof(Slot) == 256);

    struct Layout {
        alignas(false_sharing_range) std::atomic<Round> finished;
        std::array<Slot, slot_count> slots;
        // Used in rotation. A window's posts fit, even with the end left unused.
        alignas(4096) std::array<std::byte, (window + 1) * largest_post> large;
    };
    static_assert(sizeof(Layout) <= transport::shm::Board::bytes);
    static_assert(sizeof(Layout) - sizeof(Layout::large) <= transport::shm::Board::zeroed_bytes);

    std::uint32_t offset_of(const std::byte* data) const {
        return static_cast<std::uint32_t>(data - reinterpret_cast<const std::byte*>(own_));
    }
    std::uint32_t spill(std::size_t bytes);

    const Slot* await(int member, Round round) {
        const Slot& slot = layouts_[member]->slots[round % slot_count];
        const auto posted = [&] { return slot.round.load(std::memory_order_acquire) == round; };
        if (posted()) return &slot;
        messenger_.wait_until([&] { return posted() || (messenger_.troubled() && gives_up_on(member)); },
                              [&](p2p::Awaited& awaited) { awaited.add_attendance(team_, member); });
        return posted() ? &slot : nullptr;
    }

    void wake_others() const {
        for (transport::shm::Mailbox* other : others_)
            waker_.wake_if(*other, transport::shm::Mailbox::asleep);
    }

    [[gnu::cold, gnu::noinline]] void tell_observer(std::size_t bytes, int reader) const;
    [[gnu::noinline]] bool await_room(Round round);
    [[gnu::noinline]] bool gives_up_on(int member);
    [[gnu::noinline]] void note_disagreement(int member, const Slot& slot, const Signature& signature);

    int rank_;
    int size_;
    Round next_ = 1;
    Round all_finished_ = 0;  // As last seen.
    std::size_t spilled_ = 0;
    Layout* own_;
    std::vector<const Layout*> layouts_;
    std::vector<transport::shm::Mailbox*> others_;
    const transport::shm::Waker& waker_;
    p2p::Messenger& messenger_;
    route::Router& router_;
    p2p::Outcome fault_;
    const Team& team_;
    std::vector<transport::shm::Board> boards_;
};

}  // namespace hawser::coll::direct
