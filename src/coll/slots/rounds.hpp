// How one member passes chunks through shared slots, by the rules in layout.hpp.
//
// With `Waits`, a function waits for other members and returns true. Without, it returns false where it would
// have waited, and may be called again. After true, faulted() says whether a member is lost or disagrees.
#pragma once

#include <array>
#include <vector>

#include "base/memory_checkers.hpp"
#include "coll/slots/memory.hpp"
#include "coll/slots/pair_slots.hpp"
#include "datatype/kernels.hpp"
#include "host/copy_chooser.hpp"
#include "host/waker.hpp"

namespace hawser::coll::slots {

using Chunks = std::array<const std::byte*, most_paired_members>;  // In the order of their members.
using Readers = std::span<const int>;                              // The writer itself may be among them.

// A member with which this one swaps short chunks, by the rule in pair_slots.hpp.
struct Partner {
    int member;
    Slot* outgoing;
    Slot* incoming;
    Round collected = 0;
};

class Rounds {
public:
    static constexpr Round window = MemberArea::window;

    Rounds(const Members& members, const host::Host& host, const SlotMemory& memory);

    const Members& members() const { return members_; }
    int rank() const { return rank_; }
    int size() const { return size_; }

    // Numbers the next rounds. Every member takes the same ones, whether or not it posts in them.
    Round take(Round count) { return std::exchange(next_, next_ + count); }

    Readers others() const { return others_; }
    std::size_t ring_bytes() const { return layout_.ring_bytes; }
    // A whole window of chunks of this size fits in a ring.
    std::size_t largest_windowed_chunk() const { return ring_bytes() / ring_slots; }

    // Posts in this member's ring the `bytes` that `fill(to)` writes, which are at most half of ring_bytes().
    template <bool Waits, typename Fill>
    bool post(Round round, Readers readers, CallHeader header, std::size_t bytes, Fill&& fill) {
        const Round due =
            bytes <= beside_flag ? round : std::max(round, last_overwritten(round, bytes) + window);
        if (due > all_finished_ + window) [[unlikely]] {
            if (!await_room(round, due - window, Waits)) return false;
            if (due > all_finished_ + window) return true;
        }
        Slot& slot = own_->ring[round % ring_slots];
        const std::uint32_t offset =
            bytes <= beside_flag ? offset_of(slot.small.data()) : spill(round, bytes);
        fill(own_->part_at<std::byte>(offset));
        slot.offset = offset;
        slot.publish(round, header);
        if (round + slots_fetched_ahead <= all_finished_ + window)
            prefetch_for_writing(&own_->ring[(round + slots_fetched_ahead) % ring_slots]);
        for (const int reader : readers) peers_[reader].given = round;
        wake(readers);
        if (bytes > beside_flag) prepare_next(bytes);
        return true;
    }

    // Finds the chunk in a member's ring. After a fault, `chunk` is null.
    template <bool Waits>
    bool read(int member, Round round, CallHeader header, const std::byte*& chunk) {
        MemberArea& area = *areas_[member];
        const Slot& slot = area.ring[round % ring_slots];
        const Arrival arrival = await<Waits>(member, round, header, slot,
                                             grouped() ? area.awaiting : pairs_.incoming(member, 0).slot);
        chunk = arrival == Arrival::good ? area.part_at<std::byte>(slot.offset) : nullptr;
        return Waits || arrival != Arrival::pending;
    }
    // Asks for those members' slots together, where reading them in turn would wait for each.
    void start_reading(std::span<const int> members, Round round) const {
        for (const int member : members) __builtin_prefetch(&areas_[member]->ring[round % ring_slots]);
    }

    // Writes a copy of at most a slot's bytes into each reader's inbox. It is false where it would have
    // waited.
    bool deliver(Round round, Readers readers, CallHeader header, std::span<const std::byte> data,
                 bool waits);
    // Finds what `member` has delivered. After a fault, `chunk` is null.
    template <bool Waits>
    bool read_inbox(int member, Round round, CallHeader header, const std::byte*& chunk) {
        const Slot& slot = inbox(rank_, round);
        const Arrival arrival = await<Waits>(member, round, header, slot, areas_[member]->awaiting);
        chunk = arrival == Arrival::good ? slot.small.data() : nullptr;
        return Waits || arrival != Arrival::pending;
    }

    // Gives each partner a copy of at most a slot's bytes.
    void offer(Round round, std::span<const Partner> partners, CallHeader header,
               std::span<const std::byte> data);
    // Finds what the partners offered, which is then in their `outgoing` slots until this member next offers.
    bool collect(Round round, std::span<Partner> partners, CallHeader header, bool waits);

    std::size_t largest_pair_chunk() const { return pairs_.chunk_bytes(); }

    // Gives each other member the `bytes` that `fill(member, to)` writes.
    template <typename Fill>
    void offer(Round round, unsigned depth, CallHeader header, std::size_t bytes, Fill&& fill) {
        for (int member = 0; member < size_; ++member) {
            if (member == rank_) continue;
            const PairSlots::Place place = pairs_.outgoing(member, depth);
            fill(member, place.data(bytes));
            place.slot.publish(round, header);
        }
        wake(others_);
    }

    // Finds what the others offered, which stays until this member next offers at that depth. Every
    // offer is collected, even after a fault.
    template <bool Waits>
    bool collect(Round round, unsigned depth, CallHeader header, std::size_t bytes, Chunks& chunks) {
        bool all_offered = true;
        for (int member = 0; member < size_; ++member) {
            if (member == rank_) continue;
            const PairSlots::Place place = pairs_.incoming(member, depth);
            MemberArea& area = *areas_[member];
            const Arrival arrival = await<Waits>(member, round, header, place.slot,
                                                 grouped() ? area.awaiting : area.ring[round % ring_slots]);
            if (!Waits && arrival == Arrival::pending) return false;
            all_offered &= arrival != Arrival::never;
            chunks[member] = place.data(bytes);
            note_written_by_peer(chunks[member], bytes);
            if (bytes > beside_flag) start_fetching(chunks[member], bytes);
        }
        if (all_offered) pairs_.swap(depth);
        return true;
    }

    // This member reads nothing more of this round, nor of those before it.
    void finish(Round round) {
        own_->finished.store(round, std::memory_order_release);  // Pairs with has_room().
        waker_.order_write_and_look();
        for (const auto& word : room_waiters_)
            if (word.load(std::memory_order_relaxed) != 0) [[unlikely]]  // Pairs with await_room().
                return wake_room_waiters();
    }

    bool faulted() const { return fault_.fault != Fault::none; }
    // What to publish with a chunk, so that a fault reaches all who depend on this member.
    CallHeader with_cause(CallHeader header) const {
        if (faulted() && header.cause == 0) header.cause = cause_of(fault_);
        return header;
    }
    p2p::Outcome take_fault() { return std::exchange(fault_, {}); }
    // What the last function that had to wait was waiting for.
    void describe(p2p::Awaited& awaited) const;

    // While it lives, copy_in() writes in the way that has lately been quicker for calls of this size.
    // Each member decides for itself, since readers cannot tell the difference.
    class Timed {
    public:
        Timed(Rounds& rounds, std::size_t bytes) : rounds_(rounds), bytes_(bytes) {
            if (bytes_ != 0) rounds_.start_timing(bytes_);
        }
        Timed(Timed&&) = delete;
        ~Timed() {
            if (bytes_ != 0) rounds_.stop_timing(bytes_);
        }

    private:
        Rounds& rounds_;
        std::size_t bytes_;
    };
    void copy_in(const datatype::Buffer& from, std::size_t offset, std::byte* to, std::size_t bytes) const {
        if (method_ == host::CopyMethod::uncached && from.plain())
            copy_uncached(to, host_address(from) + offset, bytes);
        else
            from.read(offset, to, bytes);
    }

private:
    // So that a member that only posts does not wait for each slot in turn.
    static constexpr Round slots_fetched_ahead = 4;
    static constexpr std::size_t ring_slots = MemberArea::ring_slots;

    enum class Arrival : std::uint8_t { good, mismatched, never, pending };

    // A member that is in another call shows that in the `other` slot. Headers go by value, so that a
    // blocking call keeps its own in registers: written field by field and read back whole, it would stall.
    template <bool Waits>
    Arrival await(int member, Round round, CallHeader header, const Slot& expected, const Slot& other) {
        const auto arrived = [&] { return expected.has(round); };
        if ((Waits ? progress_.spin_until(arrived) : arrived()) && expected.header() == header) [[likely]]
            return Arrival::good;
        return await_slowly(member, round, header, expected, other, Waits);
    }
    [[gnu::noinline]] Arrival await_slowly(int member, Round round, CallHeader header, const Slot& expected,
                                           const Slot& other, bool waits);
    // Until every reader has finished `needed`, or all that it was given, so that `round` can be posted.
    [[gnu::noinline]] bool await_room(Round round, Round needed, bool waits);
    bool has_room(Round round, Round needed);
    bool lags(int member, Round needed) const;
    [[gnu::noinline]] void wake_room_waiters() const;
    bool gives_up_on(int member);

    std::uint32_t offset_of(const std::byte* data) const {
        return static_cast<std::uint32_t>(data - reinterpret_cast<const std::byte*>(own_));
    }
    bool grouped() const { return layout_.group_width != 0; }
    Slot& inbox(int member, Round round) const {
        return areas_[member]->part_at<Slot>(AreaLayout::inbox_at)[round % ring_slots];
    }
    std::uint64_t next_start(std::size_t bytes) const;
    Round last_overwritten(Round round, std::size_t bytes);
    std::uint32_t spill(Round round, std::size_t bytes);
    [[gnu::noinline]] void prepare_next(std::size_t bytes) const;
    [[gnu::noinline]] void start_timing(std::size_t bytes);
    [[gnu::noinline]] void stop_timing(std::size_t bytes);

    void wake(int member) const { waker_.wake_if(*peers_[member].mailbox, host::Mailbox::asleep); }
    void wake(Readers readers) const {
        for (const int reader : readers) wake(reader);
    }

    struct Peer {
        host::Mailbox* mailbox;
        Round given = 0;     // The last round in which this member had something for it.
        Round finished = 0;  // As last seen.
    };
    // Where a round's data starts, counting all the bytes that have ever gone round the ring.
    struct Spill {
        Round round = 0;
        std::uint64_t start = 0;
    };

    int rank_;
    int size_;
    Round next_ = 1;
    Round all_finished_ = 0;  // Nobody needs any more what this member gave in this round, or before it.
    std::uint64_t spilled_ = 0;
    Round overwritten_ = 0;
    AreaLayout layout_;
    std::vector<MemberArea*> areas_;
    MemberArea* own_;
    PairSlots pairs_;
    std::vector<int> others_;
    std::vector<Peer> peers_;  // By member.
    std::span<std::atomic<std::uint64_t>> room_waiters_;
    const host::Waker& waker_;
    Progress& progress_;
    const Members& members_;
    p2p::Outcome fault_;
    host::CopyMethod method_ = host::CopyMethod::cached;
    int awaited_member_ = 0;
    Round awaited_room_ = 0;  // Unless it is 0, the wait is for readers to finish this round.
    bool among_room_waiters_ = false;
    std::array<Spill, ring_slots> spills_{};
    Duration timed_since_{};
    host::CopyChooser chooser_;
};

// Reduces `bytes` of each member's chunk in the order of the ReductionTree. `result` may be one of them.
void combine(const Chunks& chunks, int members, datatype::Kernel kernel, std::size_t element_bytes,
             std::byte* result, std::size_t bytes);

}  // namespace hawser::coll::slots
