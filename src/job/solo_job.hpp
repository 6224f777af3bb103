#pragma once

#include "job/job.hpp"

namespace hawser::job {

// A job of one, which prints for itself what a launcher would. It is an error where another MPI's
// launcher has started this process as one of several.
Result<std::unique_ptr<Job>> start_alone();

}  // namespace hawser::job
