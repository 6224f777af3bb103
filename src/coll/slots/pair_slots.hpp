// Where members put what has only one reader, in calls in which each both gives to and takes from every
// other.
//
// At each depth a pair has two places, one in either member's area. Each writes to one and reads the other,
// and then they swap. So a member writes only to a place that it has itself finished reading: it need not
// ask whether there is room, nor first take the lines from another core's cache.
#pragma once

#include <algorithm>
#include <bit>
#include <span>

#include "coll/slots/layout.hpp"

namespace hawser::coll::slots {

class PairSlots {
public:
    static constexpr unsigned depths = PairArea::depth;

    struct Place {
        std::byte* data(std::size_t bytes) const {
            return bytes <= sizeof slot.small ? slot.small.data() : large;
        }

        Slot& slot;
        std::byte* large;
    };

    PairSlots(std::span<MemberArea* const> areas, int rank, const AreaLayout& layout)
        : areas_(areas),
          rank_(rank),
          pairs_at_(layout.pairs_at),
          chunk_bytes_(
              std::min(largest_chunk, std::bit_floor(sizeof PairArea::data / depths / areas.size()))) {}

    // The most that a place holds.
    std::size_t chunk_bytes() const { return chunk_bytes_; }

    Place outgoing(int member, unsigned depth) const { return place(member, depth, swapped_[depth]); }
    Place incoming(int member, unsigned depth) const { return place(member, depth, !swapped_[depth]); }
    void swap(unsigned depth) { swapped_[depth] = !swapped_[depth]; }

private:
    static constexpr std::size_t largest_chunk = 16 << 10;

    Place place(int member, unsigned depth, bool in_its_area) const {
        PairArea& area = *areas_[in_its_area ? member : rank_]->part_at<PairArea>(pairs_at_);
        const std::size_t non_owner = in_its_area ? rank_ : member;
        return {area.slots[non_owner][depth], &area.data[(non_owner * depths + depth) * chunk_bytes_]};
    }

    std::span<MemberArea* const> areas_;
    int rank_;
    std::size_t pairs_at_;
    std::size_t chunk_bytes_;
    std::array<bool, depths> swapped_{};
};

}  // namespace hawser::coll::slots
