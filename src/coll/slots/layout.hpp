// What lies in one member's area of a team's shared slots. All zeroes is its valid first state.
//
// Members count rounds alike, from 1, and pass at most one chunk each in a round. The invariants are:
// - A slot is published by a release store of its round, after its header and data have been written.
//   A reader that loads that round may read both. Rounds never repeat, so old contents never look new.
// - Only its owner writes to a ring. It reuses a slot, or the data behind it, only once all who were given
// the
//   old contents have `finished` that round.
// - Any member may write to an inbox, but only one in each round, and only in a round at most `window` beyond
//   the owner's `finished`.
// - The two slots of a pair follow the rule in pair_slots.hpp instead.
//
// Linux puts a page in the NUMA domain of whoever touches it first. So each member touches its own slots
// before any other may, and is the first to write its own data.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

#include "base/cpu.hpp"
#include "base/mapping.hpp"
#include "coll/members.hpp"
#include "job/locality.hpp"

namespace hawser::coll::slots {

using Round = std::uint64_t;

// Up to this size, a team has slots for every pair of its members.
inline constexpr int most_paired_members = 64;
// From this size on, its members work in groups: see tree.hpp.
inline constexpr int fewest_grouped_members = 16;

// A chunk's flag, its header and its first bytes share a cache line.
struct alignas(false_sharing_range) Slot {
    void publish(Round number, CallHeader header) {
        bytes = header.bytes;
        kind = header.kind;
        root = header.root;
        cause = header.cause;
        round.store(number, std::memory_order_release);  // Pairs with has().
    }
    bool has(Round number) const { return round.load(std::memory_order_acquire) == number; }
    CallHeader header() const { return {bytes, kind, root, cause}; }

    std::atomic<Round> round;
    std::uint64_t bytes;
    std::uint32_t offset;  // Of a ring's chunk, from the start of the area.
    CollectiveKind kind;
    std::uint8_t root;
    std::uint8_t cause;
    alignas(8) std::array<std::byte, 232> small;
};
static_assert(sizeof(Slot) == 256);
inline constexpr std::size_t beside_flag = cache_line - offsetof(Slot, small);

// The start of each area. AreaLayout says what follows it.
struct MemberArea {
    // A member may post this far ahead of the slowest reader.
    static constexpr Round window = 31;
    static constexpr std::size_t ring_slots = window + 1;

    template <typename Part>
    Part* part_at(std::size_t offset) {
        return reinterpret_cast<Part*>(reinterpret_cast<std::byte*>(this) + offset);
    }

    alignas(false_sharing_range) std::atomic<Round> finished;  // The last round that this member has read.
    job::Locality locality;                                    // Written before it counts as attached.
    Slot awaiting;  // The last round and call in which a member of a group has had to wait long.
    std::array<Slot, ring_slots> ring;
};

struct PairArea {
    static constexpr unsigned depth = 4;  // Chunks that a pair may have under way in each direction.

    std::array<std::array<Slot, depth>, most_paired_members> slots;
    std::array<std::byte, 512 << 10> data;
};

// The offsets of an area's parts, some of which a team of that size may lack.
struct AreaLayout {
    static constexpr std::size_t alignment = 4096;

    explicit AreaLayout(int members)
        : group_width(members < fewest_grouped_members ? 0
                      : members < 1024                 ? 8
                                                       : 16),
          most_mates(3 * group_width),
          exchange_slots(group_width == 0 ? 0 : most_mates + 2 * members / group_width + 1),
          exchanges_at(inbox_at + (group_width == 0 ? 0 : MemberArea::ring_slots * sizeof(Slot))),
          pairs_at(rounded_up(exchanges_at + 2 * sizeof(Slot) * exchange_slots, alignment)),
          ring_data_at(pairs_at + (members <= most_paired_members ? sizeof(PairArea) : 0)),
          ring_bytes(std::clamp<std::size_t>(std::bit_floor(all_rings_bytes / members), 128 << 10, 1 << 20)) {
    }

    std::size_t bytes() const { return ring_data_at + ring_bytes; }

    // Every member maps every area, so rings shrink as teams grow.
    static constexpr std::size_t all_rings_bytes = 32 << 20;
    static constexpr std::size_t inbox_at = sizeof(MemberArea);

    int group_width;     // A group has at least half as many members, unless it is the last.
    int most_mates;      // No group has as many.
    int exchange_slots;  // For one way of grouping: a slot for each mate, and then one for each group.
    std::size_t exchanges_at;
    std::size_t pairs_at;
    std::size_t ring_data_at;
    std::size_t ring_bytes;  // A power of two. They are used in rotation.
};

}  // namespace hawser::coll::slots
