#include "launcher/agent/gpu_shares.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <set>

#include "base/descriptor.hpp"
#include "base/kernel_files.hpp"
#include "base/text.hpp"
#include "launcher/environment.hpp"
#include "launcher/placement/cpu_list.hpp"

namespace hawser::launcher {
namespace {

constexpr const char* cuda_variable = "CUDA_VISIBLE_DEVICES";
constexpr const char* rocm_variable = "ROCR_VISIBLE_DEVICES";

// A scheduler's cgroup refuses the device files of other jobs' GPUs, and CUDA does not count those.
bool is_forbidden(const std::string& address) {
    const std::string facts =
        read_kernel_file(fmt::format("/proc/driver/nvidia/gpus/{}/information", address));
    for (const std::string_view line : split(facts, '\n'))
        if (line.starts_with("Device Minor:"))
            return !Descriptor(
                open(fmt::format("/dev/nvidia{}", trimmed(line.substr(line.find(':') + 1))).c_str(),
                     O_RDONLY | O_CLOEXEC));
    return false;
}

// The CPUs near each of NVIDIA's GPUs, in the order of the bus.
std::vector<std::vector<int>> survey_gpus() {
    const std::filesystem::path driver = "/sys/bus/pci/drivers/nvidia";
    std::set<std::string> addresses;
    std::error_code leaves_it_empty;
    for (const auto& entry : std::filesystem::directory_iterator(driver, leaves_it_empty))
        if (std::string name = entry.path().filename();
            name.find(':') != std::string::npos && !is_forbidden(name))
            addresses.insert(std::move(name));
    std::vector<std::vector<int>> found;
    for (const std::string& address : addresses) {
        const auto list =
            placement::parse_cpu_list(trimmed(read_kernel_file(driver / address / "local_cpulist")));
        found.push_back(list ? placement::numbers_in(*list) : std::vector<int>());
    }
    return found;
}

}  // namespace

GpuShares::GpuShares(const std::vector<std::string>& environment, int per_rank) : per_rank_(per_rank) {
    if (per_rank == 0) return;
    for (const char* name : {cuda_variable, rocm_variable, "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"})
        for (const std::string_view entry : environment)
            if (entry.substr(0, entry.find('=')) == name) {
                const auto listed = split(entry.substr(entry.find('=') + 1), ',');
                names_[name].assign(listed.begin(), listed.end());
            }
    const std::vector<std::vector<int>> near_cpus = survey_gpus();
    numbered_by_bus_ = names_.empty();
    if (numbered_by_bus_)
        for (std::size_t number = 0; number < near_cpus.size(); ++number)
            names_[cuda_variable].push_back(std::to_string(number));
    if (names_.empty()) return;
    for (const std::string& name : names_.begin()->second) {
        const std::int64_t number = parse_integer(name).value_or(-1);
        gpus_.push_back(
            {number >= 0 && number < std::ssize(near_cpus) ? near_cpus[number] : std::vector<int>()});
    }
    std::erase_if(names_, [&](const auto& each) { return each.second.size() != gpus_.size(); });
}

void GpuShares::give_next(std::vector<std::string>& environment, const placement::Cpus& cpus) {
    if (gpus_.empty()) return;
    std::vector<std::size_t> chosen(gpus_.size());
    std::iota(chosen.begin(), chosen.end(), 0);
    std::ranges::stable_sort(chosen, {}, [&](std::size_t index) {
        const std::vector<int>& near = gpus_[index].near_cpus;
        return std::pair(gpus_[index].users, std::ranges::find_first_of(near, cpus) == near.end());
    });
    chosen.resize(std::min(per_rank_, count()));
    std::ranges::sort(chosen);
    // AMD's runtime applies the other variables to what is left after its own.
    const bool renumbered = names_.contains(rocm_variable) && access("/dev/kfd", F_OK) == 0;
    for (const auto& [variable, names] : names_) {
        std::vector<std::string> given;
        given.reserve(chosen.size());
        for (const std::size_t index : chosen)
            given.push_back(renumbered && variable != rocm_variable ? std::to_string(given.size())
                                                                    : names[index]);
        set_variable(environment, variable, joined(given, ","));
    }
    if (numbered_by_bus_) set_variable(environment, "CUDA_DEVICE_ORDER", "PCI_BUS_ID");
    for (const std::size_t index : chosen) ++gpus_[index].users;
}

}  // namespace hawser::launcher
