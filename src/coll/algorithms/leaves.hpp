// The ranks that stand for the leaves of the ReductionTree, and what they exchange.
#pragma once

#include "coll/algorithms/elements.hpp"
#include "coll/reduction_tree.hpp"

namespace hawser::coll {

inline constexpr int no_root = -1;

// The tree, with one rank to stand for each subtree: the root if it is there, or else the last.
class Leaves {
public:
    // With `side` 0, the first rank takes the place of the last.
    Leaves(const Steps& steps, int root, int side = 1)
        : steps_(steps), tree_(steps.size()), root_(root), side_(side) {}

    const ReductionTree& tree() const { return tree_; }
    int count() const { return tree_.leaves(); }
    int mine() const { return tree_.leaf_of(steps_.rank()); }

    // For the subtree of `width` leaves that has this one.
    int holder(int leaf, int width = 1) const {
        const int first = tree_.first_rank(leaf & ~(width - 1));
        const int last = tree_.last_rank(leaf | (width - 1));
        return root_ >= first && root_ <= last ? root_ : side_ == 0 ? first : last;
    }

    // Combines the two ranks of a leaf. False for the one that then has no part in the tree.
    bool enter(Partial& partial) const {
        const int rank = steps_.rank();
        if (!tree_.paired(rank)) return true;
        if (holder(mine()) == rank) {
            partial.absorb(rank ^ 1, partial.whole());
            return true;
        }
        steps_.send(rank ^ 1, partial.value(partial.whole()));
        steps_.wait();
        return false;
    }

    // Passes the result to the rank that stood aside.
    void leave(const datatype::Buffer& result) const {
        const int rank = steps_.rank();
        if (!tree_.paired(rank)) return;
        if (holder(mine()) == rank)
            steps_.send(rank ^ 1, result);
        else
            steps_.receive(rank ^ 1, result);
    }

    // Halving cuts a vector into a segment for each leaf, and at each distance keeps half of those
    // that it had. This is the first that a leaf still has once it has met the one at `distance`.
    int first_segment(int leaf, int distance) const {
        int first = 0;
        for (int bit = 1, width = count() / 2; bit <= distance; bit *= 2, width /= 2)
            if (leaf & bit) first += width;
        return first;
    }
    // The one that it has in the end, which is also the leaf that ends with segment `leaf`.
    int mirror(int leaf) const { return first_segment(leaf, count() / 2); }
    Range kept(int leaf, int distance, Starts starts) const {
        const int first = first_segment(leaf, distance);
        return {starts(first), starts(first + count() / (2 * distance)) - starts(first)};
    }

    void halve(Partial& partial, Starts starts) const {
        for (int distance = 1; distance < count(); distance *= 2) {
            const int other = mine() ^ distance;
            steps_.send(holder(other), partial.value(kept(other, distance, starts)));
            partial.absorb(holder(other), kept(mine(), distance, starts));
        }
    }

    // Halving backwards, after which every leaf has all the segments.
    void double_up(const Partial& partial, Starts starts) const {
        for (int distance = count() / 2; distance > 0; distance /= 2) {
            const int other = mine() ^ distance;
            steps_.send(holder(other), partial.value(kept(mine(), distance, starts)));
            steps_.receive(holder(other), partial.value(kept(other, distance, starts)));
            steps_.wait();
        }
    }

private:
    const Steps& steps_;
    ReductionTree tree_;
    int root_;
    int side_;
};

}  // namespace hawser::coll
