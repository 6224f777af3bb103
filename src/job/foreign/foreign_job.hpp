#pragma once

#include <memory>

#include "job/foreign/broker.hpp"
#include "job/job.hpp"

namespace hawser::job::foreign {

// Meets the other ranks. If that fails it ends the job, or they would wait for ever.
std::unique_ptr<Job> join_through(std::unique_ptr<Broker> broker);

}  // namespace hawser::job::foreign
