#include "launcher/tree/local_agent.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>

#include "job/local_socket.hpp"
#include "job/lost_variables.hpp"
#include "launcher/descendants.hpp"

namespace hawser::launcher {

Result<LocalAgent> LocalAgent::start(void (*run)(ChannelToCoordinator)) {
    auto [ours, theirs] = job::socket_pair();
    if (!ours) return system_error("cannot make a socket for the agent");
    std::signal(SIGCHLD, SIG_DFL);
    adopt_orphans();
    const pid_t process = fork();
    if (process < 0) return system_error("cannot start the agent");
    if (process > 0) return LocalAgent{ChannelToAgent(std::move(ours), largest_frame), process};
    ours = {};
    // Out of reach of the terminal's signals, and of `killall mpirun`.
    setsid();
    prctl(PR_SET_NAME, job::agent_process_name);
    run(ChannelToCoordinator(std::move(theirs), largest_frame));
    _exit(0);
}

void LocalAgent::reap() {
    shutdown(channel.descriptor(), SHUT_RDWR);
    int status = 0;
    waitpid(process, &status, 0);
    // Children in our own session are not the job's: a shell left them to us when it exec'ed.
    if (status != 0) kill_descendants(getsid(0));
}

}  // namespace hawser::launcher
