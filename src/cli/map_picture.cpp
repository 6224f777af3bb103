#include "cli/map_picture.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>

#include "base/text.hpp"

namespace hawser::cli {
namespace {

using launcher::placement::Cpus;
using launcher::placement::Level;

constexpr std::size_t room_for_cores = 84;  // Columns.

// By CPU: the first rank that is bound to it, with a plus sign if others are too.
std::map<int, std::string> owners_of_cpus(const std::vector<int>& ranks,
                                          const launcher::placement::HostPlacement& placement) {
    std::map<int, std::string> owners;
    for (std::size_t i = 0; i < ranks.size(); ++i)
        for (const int cpu : placement.cpus_of(i)) {
            std::string& owner = owners[cpu];
            if (!owner.ends_with('+')) owner += owner.empty() ? std::to_string(ranks[i]) : "+";
        }
    return owners;
}

// A core's hardware threads are shown apart only if they differ.
std::string cell_of(const Cpus& core, const std::map<int, std::string>& owners) {
    std::vector<std::string> threads;
    for (const int cpu : core) threads.push_back(owners.contains(cpu) ? owners.at(cpu) : ".");
    return std::ranges::count(threads, threads.front()) == std::ssize(threads) ? threads.front()
                                                                               : joined(threads, "/");
}

}  // namespace

std::string draw_host(const launcher::placement::Topology& topology, const std::vector<int>& ranks,
                      const launcher::placement::HostPlacement& placement) {
    const std::map<int, std::string> owners = owners_of_cpus(ranks, placement);
    std::size_t cell_width = 0;
    for (const Cpus& core : topology.divide(topology.cpus(), Level::core))
        cell_width = std::max(cell_width, cell_of(core, owners).size() + 1);
    const std::size_t cells_in_row = std::bit_floor(std::max<std::size_t>(room_for_cores / cell_width, 1));

    std::string picture;
    for (const Cpus& package : topology.divide(topology.cpus(), Level::package)) {
        const std::string title =
            fmt::format("- package {} ", topology.object_of(package.front(), Level::package));
        std::vector<std::string> rows;
        for (const Cpus& domain : topology.divide(package, Level::numa)) {
            const std::string label = fmt::format("NUMA {}", topology.object_of(domain.front(), Level::numa));
            for (std::size_t i = 0; const Cpus& core : topology.divide(domain, Level::core)) {
                if (i % cells_in_row == 0) rows.push_back(fmt::format(" {:<8}", i == 0 ? label : ""));
                rows.back() += fmt::format("{:>{}}", cell_of(core, owners), cell_width);
                ++i;
            }
        }
        const std::size_t width =
            std::max(std::ranges::max(rows, {}, &std::string::size).size(), title.size()) + 1;
        picture += fmt::format("  +{:-<{}}+\n", title, width);
        for (const std::string& row : rows) picture += fmt::format("  |{:<{}}|\n", row, width);
        picture += fmt::format("  +{:-<{}}+\n", "", width);
    }
    return picture +
           "  Each core shows its rank. '.' is idle, '+' is shared, and '/' parts hardware threads.\n";
}

}  // namespace hawser::cli
