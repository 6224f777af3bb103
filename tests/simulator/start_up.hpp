// `simulate --start-up`, which counts what one rank of a large job needs. docs/scale.md has the method.
#pragma once

#include <span>

#include "base/result.hpp"

namespace hawser::simulator {

// The words are the numbers of ranks in the job and on each host.
Result<> print_start_up(std::span<char*> words);

}  // namespace hawser::simulator
