// How nothing outlives a job: orphans fall to the agent, or to mpirun if the agent has died.
#pragma once

#include <sys/types.h>

#include <optional>

namespace hawser::launcher {

void adopt_orphans();

bool has_children();

// Kills and reaps children until none is left, since each death may hand this process more.
void kill_descendants(std::optional<pid_t> spared_session = std::nullopt);

}  // namespace hawser::launcher
