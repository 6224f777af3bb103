#pragma once

#include "launcher/coordinator/command_line.hpp"
#include "launcher/messages.hpp"

namespace hawser::launcher {

struct Outcome {
    int status = 0;
    bool interrupted_from_terminal = false;
};

// Runs the job through its agent, until that has ended and everything is printed.
Result<Outcome> coordinate(ChannelToAgent agent, const Launch& launch, const CommandLine& command_line);

}  // namespace hawser::launcher
