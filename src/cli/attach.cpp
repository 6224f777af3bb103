// `hawser attach`: gdb on one rank of a running job.
#include <fmt/format.h>
#include <unistd.h>

#include "base/text.hpp"
#include "cli/chosen_job.hpp"
#include "cli/commands.hpp"
#include "cli/job_options.hpp"
#include "launcher/agent/spawn.hpp"
#include "launcher/environment.hpp"
#include "launcher/tree/identity.hpp"
#include "launcher/tree/login.hpp"

namespace hawser::cli {
namespace {

struct ChosenRank : launcher::RankView {
    launcher::Reach reach;
};

Result<ChosenRank> chosen_rank(const Arguments& arguments) {
    if (arguments.operands.size() < 2)
        return usage_error("attach needs a job and a rank; `hawser ps` lists them");
    const auto job = chosen_job(arguments);
    if (!job) return job.error();
    const auto rank = parse_integer(arguments.operands[1]);
    if (!rank) return usage_error(fmt::format("RANK is a number, not '{}'", arguments.operands[1]));
    const auto jobs = look_at_chosen_jobs(*job);
    if (!jobs) return jobs.error();
    const auto& view = jobs->front().view;
    if (!view)
        return Error{Fault::system,
                     fmt::format("the mpirun of job {} does not answer. It may be stopped", *job)};
    for (const launcher::RankView& each : view->ranks)
        if (each.process == *rank) return ChosenRank{each, view->reach};
    return Error{Fault::system, fmt::format("job {} has no running rank {}", *job, *rank)};
}

Result<int> attach(const Arguments& arguments) {
    const auto rank = chosen_rank(arguments);
    if (!rank) return rank.error();
    std::vector<std::string> command{"gdb", "-q", "-p", std::to_string(rank->pid)};
    command.insert(command.end(), arguments.operands.begin() + 2, arguments.operands.end());
    if (!launcher::is_this_host(rank->host)) {
        launcher::Reach reach = rank->reach;
        if (const auto agent = arguments.value("--launch-agent"))
            reach.launch_agent = launcher::launch_agent_from(*agent);
        command = launcher::login_command(reach, rank->host, command, isatty(STDIN_FILENO) != 0);
    }
    launcher::Program program;
    if (const auto failure = launcher::find_program({command, launcher::own_environment(), ""}, program))
        return Error{Fault::system, failure->text};
    return launcher::become(program);
}

constexpr std::array attach_options{launch_agent_option};

}  // namespace

const Command attach_command{
    .name = "attach",
    .operands = "JOB RANK [GDB-ARGUMENT...]",
    .summary = "Open gdb on a rank of a running job, whichever host it is on",
    .details =
        "Run it on the host of the job's mpirun. JOB is that mpirun's process id, which `hawser ps` shows.",
    .options = attach_options,
    .forwards = true,
    .run = attach,
};

}  // namespace hawser::cli
