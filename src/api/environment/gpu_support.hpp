#pragma once

#include "api/types.hpp"

namespace hawser::api {

// Whether calls take CUDA's memory here. Any thread may ask at any time, and asking loads nothing.
HAWSER_EXPORT bool supports_cuda() noexcept;

}  // namespace hawser::api
