#include "job/locality.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/kernel_files.hpp"
#include "base/text.hpp"
#include "job/cores.hpp"

namespace hawser::job {
namespace {

// The number that a file starts with, which for a list of CPUs is the lowest.
int first_number_in(const std::string& path) {
    const std::string text = read_kernel_file(path);
    return static_cast<int>(
        parse_integer(text.substr(0, text.find_first_not_of("0123456789"))).value_or(Locality::unknown));
}

Locality locality_of_cpu(int cpu, const std::string& root) {
    const std::string folder = fmt::format("{}/sys/devices/system/cpu/cpu{}", root, cpu);
    const std::vector<int> nodes = numbered_entries(folder, "node");
    return {first_number_in(folder + "/topology/physical_package_id"),
            nodes.empty() ? Locality::unknown : nodes.front(),
            first_number_in(folder + "/cache/index3/shared_cpu_list")};
}

}  // namespace

// The two ends of the mask stand for all of it. A wrong guess costs only speed.
Locality own_locality(const std::string& root) {
    const std::vector<int> cpus = allowed_cpus();
    if (cpus.empty()) return {};
    const Locality first = locality_of_cpu(cpus.front(), root);
    const Locality last = cpus.size() == 1 ? first : locality_of_cpu(cpus.back(), root);
    const auto common = [](int one, int other) { return one == other ? one : Locality::unknown; };
    return {common(first.package, last.package), common(first.numa, last.numa),
            common(first.cache, last.cache)};
}

int distance_to_device(const std::string& device, const std::string& root) {
    const int far = first_number_in(fmt::format("{}/sys/{}/numa_node", root, device));
    const int near = far == Locality::unknown ? far : own_locality(root).numa;
    if (near == Locality::unknown) return 0;
    // A node's row has a column for each node that is online, in the order of their numbers.
    const std::string nodes = root + "/sys/devices/system/node";
    const auto column =
        std::ranges::count_if(numbered_entries(nodes, "node"), [&](int node) { return node < far; });
    const std::string row = read_kernel_file(fmt::format("{}/node{}/distance", nodes, near));
    const std::vector<std::string_view> distances = split(row, ' ');
    return column < std::ssize(distances) ? static_cast<int>(parse_integer(distances[column]).value_or(0))
                                          : 0;
}

}  // namespace hawser::job
