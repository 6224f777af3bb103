// Dividing the nodes of a topology in two, so that little traffic passes between the halves. Each function
// rearranges `nodes` so that the first `count` are one half, and gives the same result in every process.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "comm/edges.hpp"

namespace hawser::comm {

// Cuts straight across the axis that severs the fewest edges.
void bisect_grid(const Grid& grid, std::span<int> nodes, std::size_t count);

// The method of Fiduccia and Mattheyses, from two starts: the given order, and a half that is grown greedily.
class GraphBisector {
public:
    GraphBisector(int nodes, std::span<const Edge> edges);
    void operator()(std::span<int> nodes, std::size_t count);

private:
    enum Side : std::uint8_t { first, second, outside };
    struct Neighbour {
        int node;
        std::int64_t weight;
    };
    class Pass;

    void grow(std::span<const int> nodes, std::size_t count);
    // Returns the weight of the cut that it leaves.
    std::int64_t refine(std::span<const int> nodes);

    std::vector<std::vector<Neighbour>> neighbours_;
    std::vector<Side> sides_;
    std::vector<std::int64_t> gains_;  // By how much moving a node to the other side would lighten the cut.
};

}  // namespace hawser::comm
