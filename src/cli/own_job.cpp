#include "cli/own_job.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <utility>

#include "base/prefix.hpp"
#include "launcher/agent/spawn.hpp"
#include "launcher/environment.hpp"

namespace hawser::cli {

Result<bool> run_job(const OwnJob& job, FunctionRef<void(std::string_view)> hear) {
    const auto prefix = own_prefix();
    if (!prefix) return prefix.error();
    launcher::Program mpirun{*prefix + "/bin/mpirun", {"mpirun"}, launcher::own_environment(), {}};
    if (access(mpirun.file.c_str(), X_OK) != 0) return system_error("cannot run " + mpirun.file);
    mpirun.arguments.insert(mpirun.arguments.end(), job.options.begin(), job.options.end());
    mpirun.arguments.push_back(*prefix + "/libexec/" + job.program);
    mpirun.arguments.insert(mpirun.arguments.end(), job.arguments.begin(), job.arguments.end());

    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return system_error("cannot make a pipe");
    const Descriptor output(ends[0]);
    Descriptor errors(fcntl(job.with_errors ? ends[1] : STDERR_FILENO, F_DUPFD_CLOEXEC, 0));
    std::signal(SIGCHLD, SIG_DFL);  // Ignored, it would lose the job's status.
    const auto process = launcher::spawn(
        mpirun, {Descriptor(open("/dev/null", O_RDONLY | O_CLOEXEC)), Descriptor(ends[1]), std::move(errors)},
        {});
    if (!process) return process.error();

    std::string unread;
    std::array<char, 4096> block;
    for (ssize_t got = 0; (got = read(output.get(), block.data(), block.size())) > 0;) {
        unread.append(block.data(), got);
        for (std::size_t end = 0; (end = unread.find('\n')) != std::string::npos; unread.erase(0, end + 1))
            hear(std::string_view(unread).substr(0, end));
    }
    int status = 1;
    waitpid(*process, &status, 0);
    return status == 0;
}

}  // namespace hawser::cli
