// mpirun is two processes: the coordinator, and the agent that it forks to run this host's ranks.
// Each ends the job if the other dies, so that not even SIGKILL leaves anything behind.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <cstdio>

#include "launcher/agent/agent.hpp"
#include "launcher/coordinator/command_line.hpp"
#include "launcher/coordinator/coordinator.hpp"
#include "launcher/coordinator/plan.hpp"
#include "launcher/descendants.hpp"
#include "launcher/signals.hpp"

namespace hawser::launcher {
namespace {

constexpr int usage_status = 2;

int refuse(const Error& error) {
    std::fputs(fmt::format("hawser: {}\n", error.message).c_str(), stderr);
    return error.fault == Fault::invalid ? usage_status : 1;
}

// Otherwise the next descriptor to be opened would be taken for a standard stream.
void fill_closed_standard_streams() {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR);
}

[[noreturn]] void become_agent(Descriptor socket) {
    // Out of reach of the terminal's signals, and of `killall mpirun`.
    setsid();
    prctl(PR_SET_NAME, "hawser-agent");
    run_agent(ChannelToCoordinator(std::move(socket), largest_frame));
    _exit(0);
}

int run_job(const CommandLine& command_line) {
    const auto launch = plan_launch(command_line);
    if (!launch) return refuse(launch.error());

    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
        return refuse(system_error("cannot make a socket for the agent"));
    Descriptor ours(ends[0]);
    Descriptor theirs(ends[1]);
    std::signal(SIGCHLD, SIG_DFL);
    adopt_orphans();
    const pid_t agent = fork();
    if (agent < 0) return refuse(system_error("cannot start the agent"));
    if (agent == 0) {
        ours = {};
        become_agent(std::move(theirs));
    }
    theirs = {};

    const auto outcome = coordinate(ChannelToAgent(std::move(ours), largest_frame), *launch, command_line);
    int agent_status = 0;
    waitpid(agent, &agent_status, 0);
    // Children in our own session are not the job's: a shell left them to us when it exec'ed.
    if (agent_status != 0) kill_descendants(getsid(0));
    if (!outcome) return refuse(outcome.error());
    // A shell breaks out of a loop at Ctrl-C only if its child died of it.
    if (outcome->interrupted_from_terminal) suffer_signal(SIGINT);
    return outcome->status;
}

}  // namespace
}  // namespace hawser::launcher

int main(int count, char** words) {
    using namespace hawser::launcher;
    fill_closed_standard_streams();
    const auto command_line = parse_command_line({words + (count > 0), words + count});
    if (!command_line) return refuse(command_line.error());
    if (command_line->reply.empty()) return run_job(*command_line);
    std::fputs(command_line->reply.c_str(), stdout);
    return 0;
}
