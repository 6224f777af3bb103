// The hosts that a batch system has given to this job: Slurm, PBS, LSF or Grid Engine.
#pragma once

#include "launcher/coordinator/host_list.hpp"
#include "launcher/tree/invitation.hpp"

namespace hawser::launcher {

// Empty outside a batch job, and in a rank or a task, whose mpirun stays on its own host.
Result<HostList> allocated_hosts();

// Has the nodes of a Slurm allocation reached by srun, unless the user has named a launch agent.
Result<> reach_through_slurm(Reach& reach);

}  // namespace hawser::launcher
