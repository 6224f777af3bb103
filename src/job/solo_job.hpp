#pragma once

#include "job/job.hpp"

namespace hawser::job {

// A job of one, which prints for itself what a launcher would.
Result<std::unique_ptr<Job>> start_alone();

}  // namespace hawser::job
