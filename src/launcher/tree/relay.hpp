#pragma once

#include <span>
#include <string>

#include "base/result.hpp"

namespace hawser::launcher {

// Stands in for mpirun on another host: reads an Invitation, starts that host's agent and the
// subtree's relays, and passes messages between them and its parent until the job is over.
// `arguments` start with relay_option or step_option. It returns the exit status.
Result<int> run_relay(std::span<const std::string> arguments);

}  // namespace hawser::launcher
