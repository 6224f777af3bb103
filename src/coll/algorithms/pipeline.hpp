// What the algorithms share that cut a long vector into pieces, and pass those along a tree.
#pragma once

#include <cmath>

#include "coll/algorithms/elements.hpp"

namespace hawser::coll {

// Every member counts the same rounds, and both ends of a message put it in the same one. So however
// the trees are laid over each other, nobody waits for a message that a later round sends.
class Pipeline {
public:
    // More pieces fill the stages sooner, and each costs a latency. This many balances the two.
    Pipeline(std::size_t bytes, int stages)
        : pieces_(1 + static_cast<int>(std::sqrt(static_cast<double>(bytes) * stages / latency_bytes))),
          stages_(stages) {}

    int rounds() const { return pieces_ + stages_ - 1; }

    // Which of `count` elements are at a stage in a round. It may be none, and a step for none is left out.
    Range piece(std::int64_t count, int stage, int round) const {
        const int index = round - stage;
        if (index < 0 || index >= pieces_) return {0, 0};
        return part(EvenParts(count, pieces_), index);
    }

private:
    int pieces_;
    int stages_;
};

// One place's node in a tree over the places from 0 to `size`, whose subtrees are runs of places.
struct OrderedNode {
    static constexpr int nobody = -1;

    // Of two binary trees, in which no place has children in both (Sanders, Speck and Träff).
    static OrderedNode in_two_trees(int place, int size, int tree);
    // Of the subtree from `first` to just before `end`.
    static int two_trees_head(int first, int end, int tree);
    // No node of those is deeper.
    static int two_trees_depth(int size);
    static OrderedNode in_chain(int place, int size);

    int parent = nobody;
    int left = nobody;
    int right = nobody;
    int depth = 0;
    int first = 0;  // Its subtree runs from here to just before `end`.
    int end = 0;
};

}  // namespace hawser::coll
