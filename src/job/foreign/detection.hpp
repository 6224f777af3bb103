// Which launcher has started this process, where launchers may be nested and leave their variables behind.
#pragma once

#include <array>
#include <memory>

#include "job/job.hpp"

namespace hawser::job::foreign {

// mpirun keeps these from its ranks, so a process that has one was started by something nearer.
inline constexpr std::array nearer_launcher_variables{"PMI_FD", "PMI_PORT", "PMIX_NAMESPACE",
                                                      "SLURM_STEP_NUM_TASKS"};
bool other_launcher_is_nearer();

// Whether another launcher has started this process, or an ancestor, as one of several.
bool is_one_of_several();

// The other launcher's job, or a job of one. It is an error where the process is one of several that
// cannot find each other.
Result<std::unique_ptr<Job>> join_without_mpirun();

}  // namespace hawser::job::foreign
