#pragma once

#include "base/result.hpp"

namespace hawser::launcher {

// Stands in for mpirun on another host: reads an Invitation, starts that host's agent and the
// subtree's relays, and passes messages between them and its parent until the job is over.
Result<> run_relay();

}  // namespace hawser::launcher
