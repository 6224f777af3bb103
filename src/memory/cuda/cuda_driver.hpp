#pragma once

#include "memory/driver.hpp"

namespace hawser::memory::cuda {

// Null unless the process has loaded libcuda.so.1, which then stays.
Driver* loaded_driver();

}  // namespace hawser::memory::cuda
