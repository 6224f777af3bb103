#pragma once

#include <string>

#include "base/result.hpp"

namespace hawser {

// The folder that holds Hawser's bin/ and lib/, found from the file that this code is in.
Result<std::string> own_prefix();

}  // namespace hawser
