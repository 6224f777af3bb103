// What the topology procedures share.
#pragma once

#include <algorithm>
#include <span>

#include "api/comm/making.hpp"
#include "api/core/arguments.hpp"
#include "comm/reordering.hpp"

namespace hawser::api {

static_assert(comm::no_rank == MPI_PROC_NULL);

template <typename Shape>
const Shape& shape_of(const Comm& communicator, const char* description) {
    const Shape* shape = communicator.topology() ? communicator.topology()->as<Shape>() : nullptr;
    if (!shape) Call::fail(MPI_ERR_TOPOLOGY, "comm has no {} topology", description);
    return *shape;
}

// This process's rank in a topology of `nodes` nodes, or MPI_UNDEFINED.
template <typename Shape>
int mapped_rank(Comm& parent, int nodes, const Shape& shape, bool may_reorder) {
    const int rank = parent.local().rank();
    if (rank >= nodes) return MPI_UNDEFINED;
    const std::vector<int> node_of =
        may_reorder ? comm::reordering(parent, nodes, shape) : std::vector<int>();
    return node_of.empty() ? rank : node_of[rank];
}

// Makes the parent's first `nodes` ranks a communicator of that shape.
template <typename Shape>
void create_shaped(Comm& parent, int nodes, Shape shape, bool may_reorder, CommHandle& result) {
    const int rank = mapped_rank(parent, nodes, shape, may_reorder);
    const int colour = rank == MPI_UNDEFINED ? comm::no_colour : 0;
    if (const Ref<Comm> child = adopt(parent, comm::split(parent, colour, rank), result))
        child->set_topology(make_ref<comm::Topology>(std::move(shape), child->local().rank()));
}

// Copies as many values as the program has room for.
inline void give_values(std::span<const int> values, int* to, const char* argument, int room,
                        const char* room_argument) {
    const int count = std::min(room, static_cast<int>(values.size()));
    std::copy_n(values.begin(), array_argument(to, argument, count, room_argument).size(), to);
}

}  // namespace hawser::api
