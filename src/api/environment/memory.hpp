#pragma once

#include <cstddef>

#include "base/info.hpp"

namespace hawser::api {

// The hint mpi_minimum_memory_alignment, or 1. Refuses a value that is no power of two.
std::size_t requested_alignment(const Info& hints);

}  // namespace hawser::api
