#pragma once

#include "launcher/coordinator/command_line.hpp"
#include "launcher/messages.hpp"

namespace hawser::launcher {

// Numbers the ranks, gives each program its environment, and checks the settings in it.
Result<Launch> plan_launch(const CommandLine& command_line);

}  // namespace hawser::launcher
