#include "launcher/descendants.hpp"

#include <dirent.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <vector>

#include "base/text.hpp"

namespace hawser::launcher {
namespace {

bool can_wait_for(idtype_t kind, pid_t process) {
    siginfo_t ignored{};
    return waitid(kind, process, &ignored, WEXITED | WNOHANG | WNOWAIT) == 0;
}

// The kernel vouches for each, and a child's id cannot be reused before it is reaped.
std::vector<pid_t> children() {
    std::vector<pid_t> found;
    DIR* processes = opendir("/proc");
    if (!processes) return found;
    while (const dirent* entry = readdir(processes)) {
        const auto process = static_cast<pid_t>(parse_integer(entry->d_name).value_or(0));
        if (process > 0 && can_wait_for(P_PID, process)) found.push_back(process);
    }
    closedir(processes);
    return found;
}

}  // namespace

void adopt_orphans() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

bool has_children() { return can_wait_for(P_ALL, 0); }

void kill_descendants(std::optional<pid_t> spared_session) {
    while (has_children()) {
        std::vector<pid_t> killed;
        for (const pid_t child : children())
            if (getsid(child) != spared_session && kill(child, SIGKILL) == 0) killed.push_back(child);
        if (killed.empty()) return;
        for (const pid_t child : killed) waitpid(child, nullptr, 0);
    }
}

}  // namespace hawser::launcher
