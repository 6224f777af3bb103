#include "job/foreign/ancestors.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/kernel_files.hpp"
#include "base/text.hpp"
#include "job/variables.hpp"

namespace hawser::job::foreign {
namespace {

// The name of an empty memfd, which descendants can see in /proc.
constexpr const char* mark = "hawser-rank-holder";

// A launcher gives its processes a value of one of these that it does not have itself.
constexpr std::array task_variables{"PMI_FD",         "PMI_RANK",  "PMI_PORT",      "PMI_ID",
                                    "PMIX_NAMESPACE", "PMIX_RANK", "SLURM_STEP_ID", "SLURM_PROCID"};

// Whether that process started with the same values as this one has.
bool shares(std::int64_t process, std::span<const char* const> names) {
    const std::string text = read_process_file(process, "environ");
    const auto entries = split(text, '\0');
    return std::all_of(names.begin(), names.end(), [&](const char* name) {
        const std::string entry = fmt::format("{}={}", name, variable(name));
        return variable(name).empty() || std::find(entries.begin(), entries.end(), entry) != entries.end();
    });
}

bool has_mark(std::int64_t process) {
    const std::string folder = fmt::format("/proc/{}/fd/", process);
    for (const int descriptor : numbered_entries(folder)) {
        std::array<char, 64> target{};
        if (readlink((folder + std::to_string(descriptor)).c_str(), target.data(), target.size() - 1) > 0 &&
            std::string_view(target.data()).starts_with(fmt::format("/memfd:{}", mark)))
            return true;
    }
    return false;
}

}  // namespace

// "PID (NAME) STATE PARENT ...", where the name may hold anything.
std::int64_t parent_of(std::int64_t process) {
    const std::string text = read_process_file(process, "stat");
    const auto words = split(std::string_view(text).substr(text.rfind(')') + 1), ' ');
    return words.size() > 1 ? parse_integer(words[1]).value_or(0) : 0;
}

void mark_as_holder() { memfd_create(mark, MFD_CLOEXEC); }

bool ancestor_holds_rank() {
    for (std::int64_t process = getppid(); process > 0 && shares(process, task_variables);
         process = parent_of(process))
        if (has_mark(process)) return true;
    return false;
}

// The first source is hidden at some sites, and the second needs Slurm to use cgroups.
std::string slurm_step() {
    const std::int64_t task = parse_integer(variable("SLURM_TASK_PID")).value_or(0);
    const std::string title = read_process_file(parent_of(task), "cmdline");  // "slurmstepd: [JOB.STEP]"
    if (const std::size_t start = title.find('.') + 1; title.starts_with("slurmstepd") && start != 0)
        return title.substr(start, title.find_first_of("] ", start) - start);
    const std::string groups = read_kernel_file("/proc/self/cgroup");
    constexpr std::string_view folder = "/step_";
    if (groups.find(folder) == std::string::npos) return {};
    const std::size_t start = groups.find(folder) + folder.size();
    return groups.substr(start, groups.find_first_of("/\n", start) - start);
}

std::string_view launcher_variable(const char* name) {
    const std::string_view value = variable(name);
    const auto script = parse_integer(variable("SLURM_TASK_PID"));
    if (value.empty() || !script || !shares(*script, {&name, 1})) return value;
    return slurm_step() == "batch" ? "" : value;
}

bool was_set_later(const char* name, const char* other) {
    for (std::int64_t process = getppid(); process > 0 && shares(process, {&other, 1});
         process = parent_of(process))
        if (!shares(process, {&name, 1})) return true;
    return false;
}

}  // namespace hawser::job::foreign
