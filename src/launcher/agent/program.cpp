#include "launcher/agent/program.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>
#include <climits>
#include <cstdlib>

#include "base/text.hpp"
#include "launcher/environment.hpp"

namespace hawser::launcher {
namespace {

std::string within(std::string_view folder, const std::string& name) {
    return folder.empty() || name.starts_with('/') ? name : fmt::format("{}/{}", folder, name);
}

std::optional<std::string> real_path(const std::string& path) {
    std::array<char, PATH_MAX> resolved;
    if (!realpath(path.c_str(), resolved.data())) return std::nullopt;
    return resolved.data();
}

// Each is absolute, or relative to the application's working directory.
std::vector<std::string> candidates_for(const std::string& name, const Application& application) {
    std::vector<std::string> candidates;
    const bool bare = name.find('/') == std::string::npos;
    const std::string path = find_variable(application.environment, "PATH").value_or("/usr/bin:/bin");
    for (const std::string& folder : application.folders) candidates.push_back(within(folder, name));
    if (bare)
        for (const std::string_view folder : split(path, ':')) candidates.push_back(within(folder, name));
    candidates.push_back(bare ? "./" + name : name);
    if (!application.directory.empty())
        if (const auto here = real_path(application.origin.empty() ? "." : application.origin))
            candidates.push_back(within(*here, name));
    return candidates;
}

// Text without "#!" is for /bin/sh, as execvp has it.
bool is_plain_script(const std::string& path) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::array<char, 128> block;
    const ssize_t got = file ? read(file.get(), block.data(), block.size()) : 0;
    const std::string_view start(block.data(), std::max<ssize_t>(got, 0));
    return !start.empty() && !start.starts_with("#!") && start.find('\0') == std::string_view::npos;
}

}  // namespace

std::string Program::path() const { return within(directory, file); }

std::optional<Failure> find_program(const Application& application, Program& program) {
    program = {{}, application.command, application.environment, application.directory};
    if (!program.directory.empty()) {
        const auto directory = real_path(program.directory + "/.");
        if (!directory)
            return Failure{1, system_error(fmt::format("cannot work in '{}'", program.directory)).message};
        set_variable(program.environment, "PWD", *directory);
    }
    const std::string& name = application.command.front();
    Failure failure{not_found_status, fmt::format("cannot run '{}': no such program", name)};
    for (const std::string& candidate : candidates_for(name, application)) {
        const std::string path = within(program.directory, candidate);
        struct stat file {};
        if (name.empty() || stat(path.c_str(), &file) != 0) continue;
        if (!S_ISREG(file.st_mode) || (access(path.c_str(), X_OK) != 0 && errno == EACCES)) {
            failure = {cannot_run_status,
                       fmt::format("cannot run '{}': it is {}", candidate,
                                   S_ISDIR(file.st_mode) ? "a directory" : "not executable")};
            continue;
        }
        program.file = candidate;
        if (is_plain_script(path)) {
            program.arguments.front() = std::exchange(program.file, "/bin/sh");
            program.arguments.insert(program.arguments.begin(), program.file);
        }
        return std::nullopt;
    }
    return failure;
}

}  // namespace hawser::launcher
