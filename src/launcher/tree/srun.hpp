// Starting a relay as a step of a Slurm job, so that Slurm confines it, counts it and ends it.
#pragma once

#include <optional>

#include "launcher/messages.hpp"
#include "launcher/tree/invitation.hpp"

namespace hawser::launcher {

// Nothing for a host that is not in the allocation.
std::optional<Application> srun_for(const Invitation& invitation, const std::vector<std::string>& arguments);

// What Slurm sets for each node, and so must not travel from mpirun's.
std::vector<std::string> slurm_node_variables();

}  // namespace hawser::launcher
