#include "launcher/coordinator/job_map.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "base/text.hpp"
#include "job/report.hpp"

namespace hawser::launcher {
namespace {

constexpr std::size_t longest_list = 8;
constexpr std::size_t most_hosts_apart = 16;

// The start of a long list shows its pattern.
std::string abridged(std::vector<std::string> items, std::string_view separator) {
    if (items.size() > longest_list) {
        items.erase(items.begin() + 4, items.end() - 1);
        items[3] = "...";
    }
    return joined(items, separator);
}

std::string ranks_in_brief(const std::set<int>& ranks) {
    const std::string all = job::describe_ranks(ranks);
    const auto pieces = split(all, ',');
    return abridged({pieces.begin(), pieces.end()}, ",");
}

std::string cpus_of(const HostMap& host) {
    const MappedRank& first = host.ranks.front();
    const char* noun = first.cpus.find_first_of("-,") == std::string::npos ? "CPU" : "CPUs";
    if (std::ranges::none_of(host.ranks, &MappedRank::bound))
        return fmt::format("unbound, on {} {}", noun, first.cpus);
    std::vector<std::string> each;
    each.reserve(host.ranks.size());
    for (const MappedRank& rank : host.ranks) each.push_back(rank.cpus);
    return fmt::format("on {} {}", each.size() == 1 ? noun : "CPUs", abridged(std::move(each), " | "));
}

bool placed_alike(const HostMap& one, const HostMap& other) {
    return std::equal(one.ranks.begin(), one.ranks.end(), other.ranks.begin(), other.ranks.end(),
                      [](const MappedRank& a, const MappedRank& b) { return a.cpus == b.cpus; });
}

std::string describe_placement(const Launch& launch, const std::vector<HostMap>& hosts) {
    const auto name_of = [&](const HostMap& host) {
        return launch.names[launch.ranks[host.ranks.front().rank].node];
    };
    // In a large job, hosts that are like an earlier one share a line.
    std::vector<std::vector<const HostMap*>> kinds;
    for (const HostMap& host : hosts) {
        const auto alike = std::find_if(kinds.begin(), kinds.end(), [&](const auto& kind) {
            return hosts.size() > most_hosts_apart && placed_alike(*kind.front(), host);
        });
        (alike == kinds.end() ? kinds.emplace_back() : *alike).push_back(&host);
    }
    std::string lines;
    for (const auto& kind : kinds) {
        std::set<int> ranks;
        std::vector<std::string> names;
        for (const HostMap* host : kind) {
            for (const MappedRank& rank : host->ranks) ranks.insert(rank.rank);
            if (host != kind.front()) {
                names.push_back(name_of(*host));
                continue;
            }
            lines += fmt::format("  {}: {} {}\n", name_of(*host), ranks_in_brief(ranks), cpus_of(*host));
            ranks.clear();
        }
        if (!names.empty())
            lines += fmt::format("  {} ({} like {}): {}\n", abridged(names, ", "), names.size(),
                                 name_of(*kind.front()), ranks_in_brief(ranks));
    }
    return lines;
}

// The ranks that have the same transports.
struct RankGroup {
    std::vector<std::string> transports;
    std::map<std::string, std::set<std::string>> devices;  // By transport.
    std::set<int> ranks;
    std::map<const HostMap*, int> counts;
};

std::vector<RankGroup> groups_of(const std::vector<HostMap>& hosts) {
    std::vector<RankGroup> groups;
    for (const HostMap& host : hosts)
        for (const MappedRank& rank : host.ranks) {
            std::vector<std::string> names;
            for (const OfferedTransport& transport : host.offers[rank.offer]) names.push_back(transport.name);
            auto group = std::find_if(groups.begin(), groups.end(),
                                      [&](const RankGroup& each) { return each.transports == names; });
            if (group == groups.end()) group = groups.insert(group, {names, {}, {}, {}});
            for (const OfferedTransport& transport : host.offers[rank.offer])
                group->devices[transport.name].insert(transport.devices.begin(), transport.devices.end());
            group->ranks.insert(rank.rank);
            ++group->counts[&host];
        }
    return groups;
}

std::string transports_between(const RankGroup& one, const RankGroup& other, bool within_host) {
    std::vector<std::string> common;
    for (const std::string& name : one.transports) {
        if (!other.devices.contains(name) || (name == "shm" && !within_host)) continue;
        if (name == "shm") return name;
        std::set<std::string> devices = one.devices.at(name);
        devices.insert(other.devices.at(name).begin(), other.devices.at(name).end());
        common.push_back(fmt::format("{} ({})", name, abridged({devices.begin(), devices.end()}, ", ")));
    }
    return common.empty() ? "no transport" : joined(common, ", or else ");
}

std::string describe_transports(const std::vector<HostMap>& hosts) {
    const std::vector<RankGroup> groups = groups_of(hosts);
    std::string lines;
    for (auto one = groups.begin(); one != groups.end(); ++one)
        for (auto other = one; other != groups.end(); ++other) {
            const bool within = std::any_of(one->counts.begin(), one->counts.end(), [&](const auto& entry) {
                return one == other ? entry.second > 1 : other->counts.contains(entry.first);
            });
            const bool across = one->counts.size() > 1 || other->counts.size() > 1 ||
                                one->counts.begin()->first != other->counts.begin()->first;
            std::string who;
            if (groups.size() > 1) who = ", " + ranks_in_brief(one->ranks);
            if (one != other) who += " with " + ranks_in_brief(other->ranks);
            if (within)
                lines += fmt::format("  Within a host{}: {}\n", who, transports_between(*one, *other, true));
            if (across)
                lines += fmt::format("  Between hosts{}: {}\n", who, transports_between(*one, *other, false));
        }
    return lines;
}

}  // namespace

std::string JobMap::add(const Launch& launch, const HostMap& host) {
    const auto sound = [&](const MappedRank& rank) {
        return launch.has(rank.rank) && rank.offer < host.offers.size();
    };
    if (host.ranks.empty() || !std::all_of(host.ranks.begin(), host.ranks.end(), sound)) return {};
    hosts_.push_back(host);
    if ((ranks_ += host.ranks.size()) != launch.ranks.size()) return {};
    std::sort(hosts_.begin(), hosts_.end(),
              [](const HostMap& a, const HostMap& b) { return a.ranks.front().rank < b.ranks.front().rank; });
    return fmt::format("hawser: {} on {}\n{}{}", job::counted(ranks_, "rank"),
                       job::counted(hosts_.size(), "host"), describe_placement(launch, hosts_),
                       describe_transports(hosts_));
}

}  // namespace hawser::launcher
