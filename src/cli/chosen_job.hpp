// The running job that a command's first operand names.
#pragma once

#include "cli/command.hpp"
#include "launcher/diagnosis/status_socket.hpp"

namespace hawser::cli {

// Its mpirun's process id, or 0 if there is no operand.
Result<pid_t> chosen_job(const Arguments& arguments);

// As look_at_jobs, but it is an error if the one that was chosen is not there.
Result<std::vector<launcher::RunningJob>> look_at_chosen_jobs(pid_t only);

}  // namespace hawser::cli
