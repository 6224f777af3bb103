#pragma once

#include <cstdint>

#include "faults.hpp"

namespace hawser::simulator {

// Draws a cluster, its traffic and its faults from the seed, runs them, and throws a Violation if
// anything is wrong. The seed chooses the number of ranks too, if `ranks` is 0.
void run_seed(std::uint64_t seed, int ranks, Timeline& timeline, Tally& tally);

}  // namespace hawser::simulator
