// The agent that mpirun, or a relay, forks to run its own host's ranks. Each of the two ends the job
// if the other dies, so that not even SIGKILL leaves anything behind.
#pragma once

#include <sys/types.h>

#include "launcher/agent/agent.hpp"

namespace hawser::launcher {

struct LocalAgent {
    static Result<LocalAgent> start(void (*run)(ChannelToCoordinator) = run_agent);
    // Waits for it, and kills the ranks' processes if it could not.
    void reap();

    ChannelToAgent channel;
    pid_t process;
};

}  // namespace hawser::launcher
