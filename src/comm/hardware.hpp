// Splitting a communicator by the hardware that its members are bound to.
#pragma once

#include <string_view>

#include "comm/creation.hpp"

namespace hawser::comm {

inline constexpr std::string_view shared_memory_resource = "mpi_shared_memory";

// Joins the members that are bound within the same instance of `resource`: shared memory, or an hwloc
// type with or without "hwloc://". An unknown one, or a binding that spans several, yields nothing.
Made split_by_resource(Communicator& parent, std::string_view resource, int key, Nearness same_host);

// The same for the largest resource that parts the members, which is left in `resource`. Others may
// stay out by calling split() with no colour instead.
Made split_by_next_resource(Communicator& parent, int key, Nearness same_host, std::string_view& resource);

}  // namespace hawser::comm
