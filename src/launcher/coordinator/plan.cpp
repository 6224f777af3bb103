#include "launcher/coordinator/plan.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/settings.hpp"
#include "launcher/environment.hpp"

namespace hawser::launcher {
namespace {

Console describe_console() {
    Console console;
    console.terminal_input = isatty(STDIN_FILENO) != 0;
    console.terminal_output = {isatty(STDOUT_FILENO) != 0, isatty(STDERR_FILENO) != 0};
    struct stat output {};
    struct stat error {};
    console.merged = fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &error) == 0 &&
                     output.st_dev == error.st_dev && output.st_ino == error.st_ino;
    winsize size{};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    console.rows = size.ws_row;
    console.columns = size.ws_col;
    return console;
}

std::vector<std::string> environment_of(const Segment& segment, const CommandLine& command_line) {
    std::vector<std::string> environment;
    for (char** entry = environ; *entry; ++entry) environment.emplace_back(*entry);
    for (const auto& [name, value] : command_line.variables) set_variable(environment, name, value);
    for (const auto& [name, value] : segment.variables) set_variable(environment, name, value);
    return environment;
}

// Reads the settings as a rank with this environment will. Notices are left to the ranks.
Result<Settings> settings_in(std::vector<std::string>& environment) {
    std::vector<char*> entries = pointers_to(environment);
    char** const own = std::exchange(environ, entries.data());
    std::vector<Notice> notices;
    auto settings = Settings::from_environment(notices);
    environ = own;
    return settings;
}

}  // namespace

Result<Launch> plan_launch(const CommandLine& command_line) {
    const auto secret = job::random_token();
    if (!secret) return secret.error();
    const auto job_id = job::random_job_id();
    if (!job_id) return job_id.error();
    Launch launch{*job_id, *secret, 0, command_line.binding, command_line.redirect, describe_console(),
                  {},      {}};
    for (const Segment& segment : command_line.segments) {
        if (segment.ranks > job::most_ranks - launch.size)
            return Error{Fault::invalid, fmt::format("a job has at most {} ranks", job::most_ranks)};
        Application application{segment.command, environment_of(segment, command_line), segment.directory};
        if (const auto settings = settings_in(application.environment); !settings) return settings.error();
        for (int i = 0; i < segment.ranks; ++i)
            launch.ranks.push_back({launch.size++, static_cast<std::uint32_t>(launch.applications.size())});
        launch.applications.push_back(std::move(application));
    }
    return launch;
}

}  // namespace hawser::launcher
