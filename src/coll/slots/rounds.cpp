#include "coll/slots/rounds.hpp"

#include <algorithm>

#include "host/host.hpp"

namespace hawser::coll::slots {
namespace {

std::vector<MemberArea*> areas_of(const SlotMemory& memory, int members) {
    std::vector<MemberArea*> areas(members);
    for (int member = 0; member < members; ++member) areas[member] = memory.area_of(member);
    return areas;
}

}  // namespace

Rounds::Rounds(const Members& members, const host::Host& host, const SlotMemory& memory)
    : rank_(members.own()),
      size_(members.size()),
      layout_(memory.layout()),
      areas_(areas_of(memory, size_)),
      own_(areas_[rank_]),
      pairs_(areas_, rank_, layout_),
      room_waiters_(memory.room_waiters()),
      waker_(host.waker()),
      progress_(members.messenger().services().progress),
      members_(members) {
    for (int member = 0; member < size_; ++member) {
        peers_.push_back({&host.mailbox(*host.member_of(members.peer_of(member)))});
        if (member != rank_) others_.push_back(member);
    }
}

bool Rounds::deliver(Round round, Readers readers, CallHeader header, std::span<const std::byte> data,
                     bool waits) {
    for (const int reader : readers) {
        peers_[reader].given = round;
        all_finished_ = std::min(all_finished_, peers_[reader].finished);
    }
    if (readers.empty()) return true;
    if (round > all_finished_ + window) [[unlikely]] {
        if (!await_room(round, round - window, waits)) return false;
        if (round > all_finished_ + window) return true;
    }
    for (const int reader : readers) prefetch_for_writing(&inbox(reader, round));
    for (const int reader : readers) {
        Slot& slot = inbox(reader, round);
        copy_bytes(slot.small.data(), data.data(), data.size());
        slot.publish(round, header);
    }
    wake(readers);
    // The next call may well have the same root, and what it needs is better fetched while nobody waits for
    // it.
    if (round >= all_finished_ + window) has_room(round, round - window / 2);
    if (round < all_finished_ + window)
        for (const int reader : readers) prefetch_for_writing(&inbox(reader, round + 1));
    return true;
}

void Rounds::offer(Round round, std::span<const Partner> partners, CallHeader header,
                   std::span<const std::byte> data) {
    for (const Partner& partner : partners) prefetch_for_writing(partner.outgoing);
    for (const Partner& partner : partners) {
        copy_bytes(partner.outgoing->small.data(), data.data(), data.size());
        partner.outgoing->publish(round, header);
    }
    for (const Partner& partner : partners) wake(partner.member);
}

bool Rounds::collect(Round round, std::span<Partner> partners, CallHeader header, bool waits) {
    // Before it looks at a slot it asks for all that are still missing, so that they travel together.
    std::span<const Partner> missing = partners;
    const auto all_there = [&] {
        for (; !missing.empty(); missing = missing.subspan(1)) {
            for (const Partner& partner : missing) __builtin_prefetch(partner.incoming);
            if (!missing.front().incoming->has(round)) return false;
        }
        return true;
    };
    waits ? progress_.spin_until(all_there) : all_there();
    for (Partner& partner : partners) {
        if (partner.collected == round) continue;
        const Slot& slot = *partner.incoming;
        const Arrival arrival =
            slot.has(round) && slot.header() == header
                ? Arrival::good
                : await_slowly(partner.member, round, header, slot, areas_[partner.member]->awaiting, waits);
        if (arrival == Arrival::pending) return false;
        partner.collected = round;
        note_written_by_peer(slot.small.data(), slot.small.size());
        if (arrival != Arrival::never) std::swap(partner.outgoing, partner.incoming);
    }
    return true;
}

Rounds::Arrival Rounds::await_slowly(int member, Round round, CallHeader header, const Slot& expected,
                                     const Slot& other, bool waits) {
    awaited_member_ = member;
    awaited_room_ = 0;
    if (grouped() && !own_->awaiting.has(round)) own_->awaiting.publish(round, header);
    // A member changes `other` again, or finishes the round, only after it has written all that it will in
    // it. One that has gone on without writing is in some other call, which this member can no longer name.
    CallHeader theirs{.kind = header.kind, .cause = cause_of({.fault = Fault::mismatch})};
    const auto disagrees = [&] {
        const Round shown = other.round.load(std::memory_order_acquire);  // Pairs with Slot::publish().
        if (const CallHeader seen = shown == round ? other.header() : header; seen != header)
            return theirs = seen, true;
        // Pairs with finish().
        return grouped() &&
               (shown > round || areas_[member]->finished.load(std::memory_order_acquire) >= round);
    };
    const auto over = [&] { return expected.has(round) || disagrees() || gives_up_on(member); };
    if (waits)
        members_.messenger().wait_until(over, [&](p2p::Awaited& awaited) { describe(awaited); });
    else if (!over())
        return Arrival::pending;
    const bool arrived = expected.has(round);
    if (arrived) theirs = expected.header();
    if (arrived && theirs == header) return Arrival::good;
    if (!faulted()) fault_ = members_.mismatch(member, theirs, header);
    return arrived ? Arrival::mismatched : Arrival::never;
}

bool Rounds::await_room(Round round, Round needed, bool waits) {
    awaited_room_ = needed;
    const auto over = [&] {
        if (has_room(round, needed)) return true;
        for (int member = 0; member < size_ && members_.messenger().troubled(); ++member)
            if (lags(member, needed) && gives_up_on(member)) return true;
        return false;
    };
    const auto set_waiting = [&](bool waiting) {
        if (std::exchange(among_room_waiters_, waiting) == waiting) return;
        room_waiters_[rank_ / 64].fetch_xor(std::uint64_t{1} << rank_ % 64);
        std::atomic_thread_fence(std::memory_order_seq_cst);  // Pairs with finish().
    };
    if (!(waits ? progress_.spin_until(over) : over())) {
        set_waiting(true);
        if (waits)
            members_.messenger().wait_until(over, [&](p2p::Awaited& awaited) { describe(awaited); });
        else if (!over())
            return false;
    }
    set_waiting(false);
    return true;
}

bool Rounds::has_room(Round round, Round needed) {
    for (const int member : others_)
        if (lags(member, needed)) __builtin_prefetch(&areas_[member]->finished);
    all_finished_ = round - 1;
    for (const int member : others_) {
        Peer& peer = peers_[member];
        // Pairs with the release in finish().
        if (lags(member, needed)) peer.finished = areas_[member]->finished.load(std::memory_order_acquire);
        if (peer.finished < peer.given) all_finished_ = std::min(all_finished_, peer.finished);
    }
    return all_finished_ >= needed;
}

bool Rounds::lags(int member, Round needed) const {
    return member != rank_ && peers_[member].finished < std::min(needed, peers_[member].given);
}

void Rounds::wake_room_waiters() const {
    for (std::size_t word = 0; word < room_waiters_.size(); ++word)  // Waking reads nothing of theirs.
        for (std::uint64_t bits = room_waiters_[word].load(std::memory_order_relaxed); bits != 0;
             bits &= bits - 1)
            wake(static_cast<int>(word) * 64 + std::countr_zero(bits));
}

bool Rounds::gives_up_on(int member) {
    if (!members_.messenger().troubled()) return false;
    if (const p2p::Refusal refusal = members_.lost(member)) fault_ = refusal.outcome();
    return faulted();
}

void Rounds::describe(p2p::Awaited& awaited) const {
    for (int member = 0; member < size_; ++member)
        if (awaited_room_ != 0 ? lags(member, awaited_room_) : member == awaited_member_)
            members_.describe(awaited, member);
}

// A chunk that does not fit before the ring's end starts at its beginning.
std::uint64_t Rounds::next_start(std::size_t bytes) const {
    const std::size_t left = ring_bytes() - (spilled_ & (ring_bytes() - 1));
    return bytes <= left ? spilled_ : spilled_ + left;
}

// The latest round whose data a chunk of this size would overwrite, as far as the window does not cover it.
Round Rounds::last_overwritten(Round round, std::size_t bytes) {
    const std::uint64_t end = next_start(bytes) + bytes;
    for (Round old = std::max(overwritten_ + 1, round - std::min(round, window)); old < round; ++old) {
        const Spill& spill = spills_[old % ring_slots];
        if (spill.round != old) continue;
        if (spill.start + ring_bytes() >= end) break;
        overwritten_ = old;
    }
    return overwritten_;
}

std::uint32_t Rounds::spill(Round round, std::size_t bytes) {
    const std::uint64_t start = next_start(bytes);
    spills_[round % ring_slots] = {round, start};
    spilled_ = start + rounded_up(bytes, cache_line);
    return static_cast<std::uint32_t>(layout_.ring_data_at + (start & (ring_bytes() - 1)));
}

// Another chunk like the last is likely, and its lines can be on their way meanwhile.
void Rounds::prepare_next(std::size_t bytes) const {
    start_claiming(own_->part_at<std::byte>(layout_.ring_data_at + (next_start(bytes) & (ring_bytes() - 1))),
                   bytes);
}

void Rounds::start_timing(std::size_t bytes) {
    method_ = chooser_.choose(bytes);
    timed_since_ = members_.messenger().services().clock.now();
}

void Rounds::stop_timing(std::size_t bytes) {
    method_ = host::CopyMethod::cached;
    chooser_.record(bytes, members_.messenger().services().clock.now() - timed_since_);
}

}  // namespace hawser::coll::slots
