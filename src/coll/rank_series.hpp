#pragma once

#include <span>

namespace hawser::coll {

// Some of a team's ranks, in order: a list that it does not own, or an evenly spaced range that needs none.
class RankSeries {
public:
    RankSeries(std::span<const int> list) : list_(list.data()), size_(static_cast<int>(list.size())) {}
    RankSeries(int first, int stride, int size) : first_(first), stride_(stride), size_(size) {}

    int size() const { return size_; }
    int operator[](int place) const {
        return place == replaced_ ? replacement_ : list_ ? list_[place] : first_ + place * stride_;
    }
    // Whether each rank is its own place.
    bool counts_up() const { return !list_ && first_ == 0 && stride_ == 1 && replaced_ < 0; }
    // The same, but for one place. It may be done once.
    RankSeries with(int place, int rank) const {
        RankSeries changed = *this;
        changed.replaced_ = place;
        changed.replacement_ = rank;
        return changed;
    }

private:
    const int* list_ = nullptr;
    int first_ = 0;
    int stride_ = 1;
    int size_;
    int replaced_ = -1;
    int replacement_ = 0;
};

}  // namespace hawser::coll
