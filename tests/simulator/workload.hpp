// Random traffic that finishes under any timing, if the library is right.
#pragma once

#include "collectives.hpp"
#include "messages.hpp"

namespace hawser::simulator {

// Returns the time within which all of it starts.
Duration plan_workload(Cluster& cluster, Random& random, Messages& messages, Collectives& collectives);

}  // namespace hawser::simulator
