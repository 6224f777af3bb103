#pragma once

#include "../cluster.hpp"
#include "hardware.hpp"

namespace hawser::simulator::rdma {

// Rank 0 puts to and gets from rank 1's registered memory, as a window does, and its adapter falls silent
// after `cut`. One in `registration_odds` of its own buffers cannot be registered.
void check_accesses(Timeline& timeline, Cluster& cluster, Hardware& hardware, std::size_t registration_odds,
                    Duration cut);

}  // namespace hawser::simulator::rdma
