// The hosts that a batch system has given to this job: Slurm, PBS, LSF or Grid Engine.
#pragma once

#include "launcher/coordinator/host_list.hpp"
#include "launcher/tree/invitation.hpp"

namespace hawser::launcher {

// Empty outside a batch job, and in a rank or a task, whose mpirun stays on its own host.
Result<HostList> allocated_hosts();

// Has the allocation's nodes reached by the scheduler's own launcher, unless the user has named another.
Result<> reach_through_scheduler(Reach& reach);

}  // namespace hawser::launcher
