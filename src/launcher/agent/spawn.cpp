#include "launcher/agent/spawn.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "launcher/environment.hpp"

namespace hawser::launcher {
namespace {

// The child borrows our memory until it execs, so all that it needs is prepared here.
struct Child {
    const Program& program;
    const StandardStreams& streams;
    std::vector<char*> arguments;
    std::vector<char*> environment;
    std::vector<cpu_set_t> affinity;
    pid_t parent = getpid();
    int error = 0;
};

std::vector<cpu_set_t> mask_of(const Cpus& cpus) {
    if (cpus.empty()) return {};
    std::vector<cpu_set_t> mask(*std::max_element(cpus.begin(), cpus.end()) / CPU_SETSIZE + 1);
    for (const int cpu : cpus) CPU_SET_S(cpu, mask.size() * sizeof(cpu_set_t), mask.data());
    return mask;
}

int become_program(void* argument) {
    Child& child = *static_cast<Child*>(argument);
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != child.parent) return 1;
    bool ready = true;
    for (int stream = 0; stream < 3; ++stream)
        ready = ready && dup2(child.streams[stream].get(), stream) >= 0;
    // Where a container forbids binding, the rank runs unbound.
    if (!child.affinity.empty())
        sched_setaffinity(0, child.affinity.size() * sizeof(cpu_set_t), child.affinity.data());
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    if (ready && (child.program.directory.empty() || chdir(child.program.directory.c_str()) == 0))
        execve(child.program.file.c_str(), child.arguments.data(), child.environment.data());
    child.error = errno;
    return 1;
}

Error exec_error(const Program& program, int number) {
    const std::string action = fmt::format("cannot run '{}'", program.file);
    if (number == ENOENT) return Error{Fault::system, action + ": its interpreter is missing"};
    errno = number;
    return system_error(action);
}

}  // namespace

Result<pid_t> spawn(Program& program, const StandardStreams& streams, const Cpus& cpus) {
    Child child{program, streams, pointers_to(program.arguments), pointers_to(program.environment),
                mask_of(cpus)};
    // posix_spawn does the same, but can set neither the affinity nor the parent-death signal.
    alignas(16) std::array<char, 64 << 10> stack;
    const pid_t process =
        clone(become_program, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | SIGCHLD, &child);
    if (process < 0) return system_error("cannot start another process (see `ulimit -u`)");
    if (child.error == 0) return process;
    waitpid(process, nullptr, 0);
    return exec_error(program, child.error);
}

Error become(Program& program) {
    execve(program.file.c_str(), pointers_to(program.arguments).data(),
           pointers_to(program.environment).data());
    return exec_error(program, errno);
}

}  // namespace hawser::launcher
