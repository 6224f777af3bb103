#include "cli/chosen_job.hpp"

#include <fmt/format.h>

#include <climits>

#include "base/text.hpp"

namespace hawser::cli {

Result<pid_t> chosen_job(const Arguments& arguments) {
    if (arguments.operands.empty()) return 0;
    const auto number = parse_integer(arguments.operands[0]);
    if (number && *number > 0 && *number <= INT_MAX) return static_cast<pid_t>(*number);
    return usage_error(fmt::format("JOB is the process id of an mpirun, not '{}'", arguments.operands[0]));
}

Result<std::vector<launcher::RunningJob>> look_at_chosen_jobs(pid_t only) {
    auto jobs = launcher::look_at_jobs(only);
    if (jobs && only != 0 && jobs->empty())
        return Error{Fault::system,
                     fmt::format("no mpirun of yours has the process id {} on this host", only)};
    return jobs;
}

}  // namespace hawser::cli
