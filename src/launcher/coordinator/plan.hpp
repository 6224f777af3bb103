#pragma once

#include "launcher/coordinator/command_line.hpp"
#include "launcher/coordinator/universe.hpp"
#include "launcher/messages.hpp"

namespace hawser::launcher {

struct Plan {
    Launch launch;
    Invitation root;
    Universe universe;
    // The process that started this mpirun to spawn or publish. It is the first job, and runs already.
    std::optional<ChannelToRank> singleton;
    bool own_node_runs_ranks = true;  // If not, a relay on mpirun's own host does.
};

// Numbers the ranks, gives each program its environment, and checks the settings in it.
Result<Plan> plan_launch(const CommandLine& command_line);

// Plans to serve the singleton at the other end of standard input, as a job that already runs.
Result<Plan> plan_service(const CommandLine& command_line);

// Adds what it takes to log in to other hosts.
Result<> plan_tree(Plan& plan, const CommandLine& command_line);

}  // namespace hawser::launcher
