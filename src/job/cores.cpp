#include "job/cores.hpp"

#include <sched.h>

#include <algorithm>
#include <cerrno>

#include "base/kernel_files.hpp"
#include "base/text.hpp"

namespace hawser::job {
namespace {

// No quota is written "max" in v2 and -1 in v1.
std::optional<double> quota_of_group(const std::string& folder, bool unified) {
    const std::string text = unified ? read_kernel_file(folder + "/cpu.max")
                                     : read_kernel_file(folder + "/cpu.cfs_quota_us") + " " +
                                           read_kernel_file(folder + "/cpu.cfs_period_us");
    const auto words = split(text, ' ');
    if (words.size() != 2) return std::nullopt;
    const auto quota = parse_integer(words[0]);
    const auto period = parse_integer(words[1]);
    if (!quota || !period || *quota <= 0 || *period <= 0) return std::nullopt;
    return static_cast<double>(*quota) / static_cast<double>(*period);
}

}  // namespace

std::vector<cpu_set_t> affinity_mask() {
    // The kernel refuses a mask that is shorter than its own.
    std::vector<cpu_set_t> mask(1);
    const auto bytes = [&] { return mask.size() * sizeof(cpu_set_t); };
    while (sched_getaffinity(0, bytes(), mask.data()) != 0 && errno == EINVAL && mask.size() < 1024)
        mask.resize(2 * mask.size());
    return mask;
}

std::vector<int> allowed_cpus() {
    const std::vector<cpu_set_t> mask = affinity_mask();
    const std::size_t bytes = mask.size() * sizeof(cpu_set_t);
    std::vector<int> cpus;
    for (std::size_t cpu = 0; cpu < 8 * bytes; ++cpu)
        if (CPU_ISSET_S(cpu, bytes, mask.data())) cpus.push_back(static_cast<int>(cpu));
    return cpus;
}

std::optional<double> cpu_quota(const std::string& root) {
    std::optional<double> tightest;
    const std::string groups = read_kernel_file(root + "/proc/self/cgroup");
    for (std::string_view line : split(groups, '\n')) {  // number:controllers:path
        line.remove_prefix(line.find(':') + 1);
        const auto controllers = split(line.substr(0, line.find(':')), ',');
        const bool unified = controllers.empty();
        if (!unified && std::count(controllers.begin(), controllers.end(), "cpu") == 0) continue;
        const std::string mount = root + (unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
        // Walking up also reaches a container's own group, which is mounted as the top one.
        std::string_view path = line.substr(line.find(':') + 1);
        for (path = path == "/" ? "" : path;; path = path.substr(0, path.rfind('/'))) {
            const auto quota = quota_of_group(mount + std::string(path), unified);
            if (quota && (!tightest || *quota < *tightest)) tightest = quota;
            if (!path.starts_with('/')) break;
        }
    }
    return tightest;
}

int usable_cores(std::size_t allowed) {
    const auto cpus = static_cast<double>(allowed);
    return std::max(1, static_cast<int>(std::min(cpus, cpu_quota().value_or(cpus))));
}

}  // namespace hawser::job
