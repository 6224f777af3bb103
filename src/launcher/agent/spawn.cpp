#include "launcher/agent/spawn.hpp"

#include <fmt/format.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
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
    int memory_mode;
    std::vector<cpu_set_t> memory_nodes;  // The kernel's masks of nodes are laid out like those of CPUs.
    pid_t parent = getpid();
    int error = 0;
};

std::vector<cpu_set_t> mask_of(const std::vector<int>& numbers) {
    if (numbers.empty()) return {};
    std::vector<cpu_set_t> mask(*std::max_element(numbers.begin(), numbers.end()) / CPU_SETSIZE + 1);
    for (const int number : numbers) CPU_SET_S(number, mask.size() * sizeof(cpu_set_t), mask.data());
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
    // The kernel reads one bit fewer than it is told to.
    if (!child.memory_nodes.empty())
        syscall(SYS_set_mempolicy, child.memory_mode, child.memory_nodes.data(),
                child.memory_nodes.size() * CPU_SETSIZE + 1);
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

Result<pid_t> spawn(Program& program, const StandardStreams& streams, const placement::Cpus& cpus,
                    const placement::MemoryPolicy& memory) {
    const int memory_mode = memory.mode == placement::MemoryPolicy::Mode::bind ? MPOL_BIND : MPOL_INTERLEAVE;
    Child child{program,       streams,     pointers_to(program.arguments), pointers_to(program.environment),
                mask_of(cpus), memory_mode, mask_of(memory.nodes)};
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
