#pragma once

#include <string>

#include "memory/driver.hpp"

namespace hawser::memory::cuda {

inline constexpr const char* kernel_name = "combine";

// The source of a kernel whose parameters are `left`, `right`, `out` and `count`, with a thread for each
// element.
std::string ptx_for(Arithmetic arithmetic);

}  // namespace hawser::memory::cuda
