#include "launcher/agent/process_survey.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/kernel_files.hpp"
#include "base/text.hpp"
#include "job/foreign/detection.hpp"
#include "launcher/agent/executable.hpp"
#include "launcher/environment.hpp"
#include "launcher/redirect/mpi_names.h"

namespace hawser::launcher {
namespace {

// A tree with more processes than this is seen only in part, so that the agent stays quick to answer.
constexpr std::size_t most_surveyed = 256;

std::string proc_path(pid_t process, std::string_view file) {
    return fmt::format("/proc/{}/{}", process, file);
}

std::string link_target(const std::string& path) {
    std::error_code unreadable;
    return std::filesystem::read_symlink(path, unreadable);
}

std::vector<std::string> listed_in(pid_t process, std::string_view file) {
    const std::string text = read_kernel_file(proc_path(process, file));
    const auto entries = split(text, '\0');
    return {entries.begin(), entries.end()};
}

void add_children(pid_t process, std::vector<pid_t>& found) {
    std::error_code gone;
    for (std::filesystem::directory_iterator thread(proc_path(process, "task"), gone), end;
         !gone && thread != end; thread.increment(gone)) {
        const std::string children = read_kernel_file(thread->path() / "children");
        for (const std::string_view child : split(children, ' '))
            found.push_back(static_cast<pid_t>(parse_integer(child).value_or(0)));
    }
}

// The path of a library of another MPI that the process has mapped. Empty if it has none.
std::string other_mpi_in(pid_t process, std::string_view maps) {
    for (const std::string_view line : split(maps, '\n')) {
        const std::size_t start = line.find('/');
        if (start == std::string_view::npos) continue;
        std::string path(line.substr(start));
        if (!is_mpi_library(path.c_str() + path.rfind('/') + 1)) continue;
        const Executable library(proc_path(process, "root") + path);
        if (library.needs("") && !library.needs("libhawser.so")) return path;
    }
    return {};
}

// A launcher that the rank runs has jobs of its own. ldd maps libraries without running them.
bool has_other_purpose(const std::vector<std::string>& environment, const Program& program) {
    const auto has = [&](const char* name) { return find_variable(environment, name).has_value(); };
    const auto& signs = job::foreign::nearer_launcher_variables;
    return std::any_of(signs.begin(), signs.end(), has) || has("LD_TRACE_LOADED_OBJECTS") ||
           (has(job::socket_variable) && find_variable(environment, job::socket_variable) !=
                                             find_variable(program.environment, job::socket_variable));
}

// Of another user's process, only the command line can be read.
std::optional<Escape> hidden_escape(pid_t process, const Program& program) {
    const std::vector<std::string> command = listed_in(process, "cmdline");
    Program found;
    if (command.empty() || find_program({command, program.environment, program.directory}, found) ||
        !Executable(found.path()).needs_mpi())
        return std::nullopt;
    return Escape{
        fmt::format("'{}' ran with another user's rights, and never joined", printable(command.front())),
        false};
}

}  // namespace

std::optional<Escape> ProcessSurvey::find_escape(pid_t process, const Program& program) {
    std::vector<pid_t> tree{process};
    std::optional<Escape> suspected;
    for (std::size_t i = 0; i < std::min(tree.size(), most_surveyed); ++i) {
        const std::string maps = read_kernel_file(proc_path(tree[i], "maps"));
        if (auto escape = escape_of(tree[i], maps, program)) {
            if (escape->certain) return escape;
            suspected = std::move(escape);
        }
        // The children of an MPI program are rightly jobs of their own.
        if (maps.find("/libhawser.so") == std::string::npos) add_children(tree[i], tree);
    }
    return suspected;
}

std::optional<Escape> ProcessSurvey::escape_of(pid_t process, const std::string& maps,
                                               const Program& program) {
    if (maps.empty())  // Its files are unreadable, or it is on its way out.
        return access(proc_path(process, "exe").c_str(), F_OK) != 0 && errno == EACCES
                   ? hidden_escape(process, program)
                   : std::nullopt;
    std::optional<Escape> escape;
    if (maps.find("/libhawser.so") != std::string::npos) {
        // Hawser asks the agent for lost variables, but only if it can see the agent.
        const std::string space = link_target(proc_path(process, "ns/pid"));
        if (!space.empty() && space != link_target("/proc/self/ns/pid") &&
            !find_variable(listed_in(process, "environ"), job::socket_variable))
            escape = {"it ran in another PID namespace without the HAWSER_ variables, and never joined",
                      false};
    } else if (maps.find("/" HAWSER_REDIRECT_FILE) == std::string::npos) {
        if (const std::string library = other_mpi_in(process, maps); !library.empty())
            escape = {
                fmt::format("without LD_AUDIT it has loaded {}, and would be a job by itself; "
                            "put `hawser run` after the wrapper",
                            printable(library))};
        else if (has_static_mpi(process))
            escape = {
                "it runs a program with another MPI linked in statically; rebuild it with Hawser's mpicc"};
    }
    if (!escape) return std::nullopt;
    const std::vector<std::string> environment = listed_in(process, "environ");
    // What was read is of no use if the process has ended meanwhile.
    const bool still_there = !read_kernel_file(proc_path(process, "maps")).empty();
    return still_there && !has_other_purpose(environment, program) ? escape : std::nullopt;
}

bool ProcessSurvey::has_static_mpi(pid_t process) {
    const std::string link = proc_path(process, "exe");
    const auto [entry, is_new] = executables_.try_emplace(link_target(link));
    if (is_new && !entry->first.empty()) {
        const Executable file(proc_path(process, "root") + entry->first);
        entry->second = {file.own_mpi() == own_mpi_whole, file.needs("")};
    }
    // The auditor, which the loader may be about to map, refuses such a program by itself.
    return entry->second.has_mpi &&
           (!entry->second.has_loader || !find_variable(listed_in(process, "environ"), "LD_AUDIT"));
}

}  // namespace hawser::launcher
