// Building a distributed graph whose edges any member may name.
#pragma once

#include <span>

#include "base/result.hpp"
#include "comm/communicator.hpp"

namespace hawser::comm {

struct Edge {
    int source;
    int destination;
    int weight;
};

// Takes each edge to its two ends. Both list parallel edges in the same order.
Result<Adjacency> distribute_edges(Communicator& communicator, std::span<const Edge> edges, bool weighted);

}  // namespace hawser::comm
