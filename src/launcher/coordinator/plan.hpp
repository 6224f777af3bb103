#pragma once

#include "launcher/coordinator/command_line.hpp"
#include "launcher/messages.hpp"

namespace hawser::launcher {

struct Plan {
    Launch launch;
    Invitation root;
};

// Numbers the ranks, gives each program its environment, and checks the settings in it.
Result<Plan> plan_launch(const CommandLine& command_line);

}  // namespace hawser::launcher
