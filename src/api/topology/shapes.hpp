// What the topology procedures share. Ranks are never reordered, which the standard allows.
#pragma once

#include <algorithm>
#include <span>

#include "api/comm/making.hpp"
#include "api/core/arguments.hpp"

namespace hawser::api {

static_assert(comm::no_rank == MPI_PROC_NULL);

template <typename Shape>
const Shape& shape_of(const Comm& communicator, const char* description) {
    const Shape* shape = communicator.topology() ? communicator.topology()->as<Shape>() : nullptr;
    if (!shape) Call::fail(MPI_ERR_TOPOLOGY, "comm has no {} topology", description);
    return *shape;
}

// This process's rank in a topology of `nodes` nodes, or MPI_UNDEFINED.
inline int mapped_rank(const Comm& parent, int nodes) {
    return parent.local().rank() < nodes ? parent.local().rank() : MPI_UNDEFINED;
}

// Makes the parent's first `nodes` ranks a communicator of that shape.
template <typename Shape>
void create_shaped(Comm& parent, int nodes, Shape shape, CommHandle& result) {
    const int rank = mapped_rank(parent, nodes);
    const int colour = rank == MPI_UNDEFINED ? comm::no_colour : 0;
    if (const Ref<Comm> child = adopt(parent, comm::split(parent, colour, 0), result))
        child->set_topology(make_ref<comm::Topology>(std::move(shape), rank));
}

// Copies as many values as the program has room for.
inline void give_values(std::span<const int> values, int* to, const char* argument, int room,
                        const char* room_argument) {
    const int count = std::min(room, static_cast<int>(values.size()));
    std::copy_n(values.begin(), array_argument(to, argument, count, room_argument).size(), to);
}

}  // namespace hawser::api
