// Giving the members of a communicator other ranks in a new topology, so that fewer of its edges join
// different hosts.
#pragma once

#include <vector>

#include "comm/edges.hpp"

namespace hawser::comm {

// Each of these two says which node each of the parent's first `nodes` ranks should be. Every member works
// out the same, alone. The result is empty where the ranks do about as well as they are.
std::vector<int> reordering(Communicator& parent, int nodes, const Grid& grid);
std::vector<int> reordering(Communicator& parent, int nodes, const Graph& graph);

// For a distributed graph, in which `adjacency` is that of the node that has this member's number. It is
// collective. It returns this member's new rank, and leaves that node's edges in `adjacency`.
Result<int> reorder(Communicator& parent, Adjacency& adjacency);

}  // namespace hawser::comm
