// Starting relays through a batch system's own launcher, so that it confines them, counts them and ends them.
#pragma once

#include <optional>

#include "launcher/messages.hpp"
#include "launcher/tree/invitation.hpp"

namespace hawser::launcher {

// The scheduler's name for a host. Nothing for one that is not in the allocation.
std::optional<std::string> allocated_name(const Reach& reach, const std::string& host);

// The program that starts a task under that scheduler.
const char* launcher_of(Scheduler scheduler);

// What runs `words` on one allocated node. Under Slurm it gets no GPU; under the others, no standard input.
Application task_on(const std::string& node, const Invitation& invitation,
                    const std::vector<std::string>& words);

// Whether the Slurm job has asked for GPUs in a way that only a step over all of its nodes can inherit.
bool step_needs_all_nodes();
// One step, in which a relay waits on each of the nodes.
Application step_over(const std::vector<std::string>& nodes, const Invitation& invitation);
// How many GPUs srun would give each task of this job alone, or 0 if they would share the node's.
int gpus_per_slurm_task();

// What a scheduler sets for each node, and so must not travel from mpirun's.
std::vector<std::string> node_variables();

}  // namespace hawser::launcher
