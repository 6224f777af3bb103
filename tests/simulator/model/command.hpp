// `simulate --model` and `simulate --engines`, which time one collective. docs/scale.md has the method.
#pragma once

#include <span>

#include "base/result.hpp"

namespace hawser::simulator {

bool asks_for_timing(std::span<char*> words);
// Prints the time and its lower bound, in microseconds.
Result<> print_timing(std::span<char*> words);

}  // namespace hawser::simulator
