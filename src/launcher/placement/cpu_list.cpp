#include "launcher/placement/cpu_list.hpp"

#include <fmt/format.h>

#include <set>

#include "base/text.hpp"
#include "job/report.hpp"

namespace hawser::launcher::placement {
namespace {

Cpus in_topology_order(const Topology& topology, const std::set<int>& chosen) {
    Cpus cpus = topology.cpus();
    std::erase_if(cpus, [&](int cpu) { return !chosen.contains(cpu); });
    return cpus;
}

Error no_such_object(Level level, int position, std::string_view where, std::size_t count) {
    return {Fault::invalid, fmt::format("there is no {} {}: {} has {} that the job may use", noun_for(level),
                                        position, where, job::counted(count, noun_for(level)))};
}

}  // namespace

std::optional<CpuList> parse_cpu_list(std::string_view text, char separator) {
    CpuList list;
    for (const std::string_view piece : split(text, separator)) {
        const std::size_t dash = piece.find('-');
        const auto first = parse_integer(piece.substr(0, dash));
        const auto last = dash == std::string_view::npos ? first : parse_integer(piece.substr(dash + 1));
        if (!first || !last || *last < *first || *last >= most_cpus) return std::nullopt;
        list.push_back({static_cast<int>(*first), static_cast<int>(*last)});
    }
    if (list.empty() || list.size() > most_cpus) return std::nullopt;
    return list;
}

std::vector<int> numbers_in(const CpuList& list) {
    std::vector<int> numbers;
    for (const CpuRange& range : list)
        for (int number = range.first; number <= range.last && numbers.size() < most_cpus; ++number)
            numbers.push_back(number);
    return numbers;
}

std::vector<CpuList> one_by_one(const CpuList& list) {
    std::vector<CpuList> lists;
    for (const int number : numbers_in(list)) lists.push_back({CpuRange{number, number}});
    return lists;
}

Result<Cpus> find_by_kernel_number(const Topology& topology, const CpuList& list) {
    std::set<int> chosen;
    for (const CpuRange& range : list)
        for (int cpu = range.first; cpu <= range.last; ++cpu) {
            if (!topology.has_cpu(cpu))
                return Error{
                    Fault::invalid,
                    fmt::format("CPU {} is not among those that the job may use, which are {}", cpu,
                                job::describe_numbers({topology.cpus().begin(), topology.cpus().end()}))};
            chosen.insert(cpu);
        }
    return in_topology_order(topology, chosen);
}

Result<Cpus> find_by_position(const Topology& topology, const CpuList& list, Level level) {
    const std::vector<Cpus> packages = topology.divide(topology.cpus(), Level::package);
    std::set<int> chosen;
    for (const CpuRange& range : list) {
        const bool in_package = range.package != CpuRange::whole_host;
        if (range.package >= std::ssize(packages))
            return no_such_object(Level::package, range.package, "the host", packages.size());
        const Level unit = in_package ? Level::core : level;
        const auto units = topology.divide(in_package ? packages[range.package] : topology.cpus(), unit);
        const int last = range.last == CpuRange::to_the_end ? static_cast<int>(units.size()) - 1 : range.last;
        if (last >= std::ssize(units))
            return no_such_object(
                unit, last, in_package ? fmt::format("package {}", range.package) : "the host", units.size());
        for (int i = range.first; i <= last; ++i) chosen.insert(units[i].begin(), units[i].end());
    }
    return in_topology_order(topology, chosen);
}

}  // namespace hawser::launcher::placement
