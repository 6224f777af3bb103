// mpirun is the coordinator of a job; or, started by one on another host, a relay; or the watcher of a job
// that another launcher has started.
#include <fcntl.h>
#include <fmt/format.h>

#include <cstdio>

#include "base/shortage.hpp"
#include "job/foreign/watcher_link.hpp"
#include "job/report.hpp"
#include "launcher/coordinator/command_line.hpp"
#include "launcher/coordinator/coordinator.hpp"
#include "launcher/coordinator/plan.hpp"
#include "launcher/environment.hpp"
#include "launcher/signals.hpp"
#include "launcher/tree/local_agent.hpp"
#include "launcher/tree/relay.hpp"
#include "launcher/watcher/watcher.hpp"

namespace hawser::launcher {
namespace {

int refuse(const Error& error) {
    std::fputs(fmt::format("hawser: {}\n", error.message).c_str(), stderr);
    return error.fault == Fault::invalid ? usage_status : 1;
}

// The agent then ends the ranks.
void exit_for_memory() {
    std::fputs("hawser: mpirun ran out of memory\n", stderr);
    _exit(1);
}

// Otherwise the next descriptor to be opened would be taken for a standard stream.
void fill_closed_standard_streams() {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        if (fcntl(stream, F_GETFD) < 0 && errno == EBADF) open("/dev/null", O_RDWR);
}

Result<> report_pid(const std::string& path) {
    if (path.empty()) return {};
    const Descriptor file(path == "-"   ? dup(STDOUT_FILENO)
                          : path == "+" ? dup(STDERR_FILENO)
                                        : open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0666));
    if (!file || dprintf(file.get(), "%d\n", getpid()) < 0)
        return system_error(fmt::format("cannot write mpirun's process id to '{}'", path));
    return {};
}

// A bad setting is reported with the plan.
void take_profile_files_from_settings(CommandLine& command_line) {
    std::vector<std::string> environment = own_environment();
    for (const auto& [name, value] : command_line.variables) set_variable(environment, name, value);
    const auto settings = settings_in(environment);
    if (settings && command_line.report_file.empty()) command_line.report_file = settings->report;
    if (settings && command_line.trace_file.empty()) command_line.trace_file = settings->trace;
}

int run_job(const CommandLine& command_line, Result<Plan> plan) {
    if (!plan) return refuse(plan.error());
    if (const auto reported = report_pid(command_line.pid_file); !reported) return refuse(reported.error());
    auto agent = LocalAgent::start();
    if (!agent) return refuse(agent.error());
    const auto outcome = coordinate(agent->channel, *plan, command_line);
    if (outcome && outcome->agent_is_stuck) kill(agent->process, SIGKILL);
    agent->reap();
    if (!outcome) return refuse(outcome.error());
    // A shell breaks out of a loop at Ctrl-C only if its child died of it.
    if (outcome->interrupted_from_terminal) suffer_signal(SIGINT);
    return outcome->status;
}

}  // namespace
}  // namespace hawser::launcher

int main(int count, char** words) {
    using namespace hawser::launcher;
    hawser::when_memory_runs_out(exit_for_memory);
    fill_closed_standard_streams();
    if (const std::string_view first = count > 1 ? words[1] : "";
        first == relay_option || first == step_option) {
        const auto status = run_relay(std::vector<std::string>(words + 1, words + count));
        return status ? *status : refuse(status.error());
    }
    if (count == 2 && std::string_view(words[1]) == hawser::job::foreign::watcher_option)
        return run_watcher();
    const bool serves = count == 2 && std::string_view(words[1]) == hawser::job::singleton_option;
    const std::vector<hawser::Notice> notices = adopt_settings_files();
    auto command_line =
        serves ? parse_command_line("", {"-n", "1", "singleton"})
               : parse_command_line(count > 0 ? words[0] : "", {words + (count > 0), words + count});
    if (!command_line) return refuse(command_line.error());
    if (serves) return run_job(*command_line, plan_service(*command_line));
    if (!command_line->reply.empty()) {
        std::fputs(command_line->reply.c_str(), stdout);
        return 0;
    }
    for (const hawser::Notice& notice : notices)
        std::fputs(hawser::job::describe_notice(notice, {}, {hawser::job::own_host_name()}).c_str(), stderr);
    take_profile_files_from_settings(*command_line);
    return run_job(*command_line, plan_launch(*command_line));
}
