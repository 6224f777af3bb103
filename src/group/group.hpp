#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/ref.hpp"
#include "group/peer.hpp"

namespace hawser {

// An ordered set of peers that never changes. Evenly spaced ones are kept as a range.
class Group : public Counted {
public:
    Group(PeerId first, int size) : first_(static_cast<std::int64_t>(first)), size_(size) {}
    explicit Group(std::vector<PeerId> members);

    int size() const { return size_; }
    PeerId operator[](int rank) const {
        return listed_.empty() ? static_cast<PeerId>(first_ + stride_ * rank) : listed_[rank];
    }
    std::optional<int> rank_of(PeerId peer) const;

private:
    std::int64_t first_ = 0;
    std::int64_t stride_ = 1;
    int size_;
    std::vector<PeerId> listed_;
    mutable std::vector<int> ranks_by_peer_;  // Made by the first search of a listed group.
};

}  // namespace hawser
