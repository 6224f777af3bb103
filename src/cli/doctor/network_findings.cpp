// What is wrong with the hosts' devices, and with the ways between them.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/settings_sources.hpp"
#include "base/text.hpp"
#include "cli/doctor/findings.hpp"
#include "job/report.hpp"
#include "transport/families.hpp"

namespace hawser::cli::doctor {
namespace {

std::string without_prefix_length(const std::string& address) { return address.substr(0, address.find('/')); }

std::string names_of(const Cluster& given, const std::set<std::size_t>& numbers) {
    std::vector<std::string> names;
    names.reserve(numbers.size());
    for (const std::size_t number : numbers) names.push_back(given.hosts[number].name);
    return job::describe_hosts(names);
}

bool uses(const Host& host, std::string_view transport) {
    const auto& all = host.survey.devices.transports;
    return std::any_of(all.begin(), all.end(),
                       [&](const auto& each) { return each.name == transport && each.obstacle.empty(); });
}

// One that other hosts have, that the settings ask for, or whose hardware is there, is missed.
void judge_transports(const Cluster& given, const Host& host, Findings& findings) {
    for (const launcher::TransportState& state : host.survey.devices.transports) {
        const transport::Chosen choice = transport::choice_of(given.settings.transports, state.name);
        if (state.obstacle.empty() || choice == transport::Chosen::no) continue;
        const bool elsewhere = std::any_of(given.hosts.begin(), given.hosts.end(), [&](const Host& other) {
            return other.examined() && uses(other, state.name);
        });
        const bool idle_hardware = state.name == "verbs" && !host.survey.devices.rdma_ports.empty() &&
                                   !uses(host, "ofi") && given.settings.interfaces.empty();
        if (!state.fatal && !elsewhere && !idle_hardware && choice != transport::Chosen::by_name) continue;
        findings.add(
            "transport", host.name,
            fmt::format("{}: {}", state.fatal ? "Jobs cannot start" : "It cannot use " + state.name,
                        state.obstacle),
            fmt::format("Remove that cause, or leave {0} out with `transports = ^{0}` in hawser.conf. "
                        "`hawser info` on that host shows its devices and settings.",
                        state.name));
    }
}

// Many adapters have a second port that was never cabled, so only one that works elsewhere is missed.
void judge_rdma_ports(const Cluster& given, Findings& findings) {
    if (transport::choice_of(given.settings.transports, "verbs") == transport::Chosen::no) return;
    std::set<std::string> active;
    for (const Host& host : given.hosts)
        for (const RdmaPort& port : host.survey.devices.rdma_ports)
            if (port.active()) active.insert(port.name);
    for (const Host& host : given.hosts)
        for (const RdmaPort& port : host.survey.devices.rdma_ports)
            if (host.examined() && !port.active() && (port.state == "init" || active.contains(port.name)))
                findings.add(
                    "rdma-port", host.name,
                    fmt::format("RDMA port {} is in state {}, and carries nothing.", port.name, port.state),
                    port.state == "init" ? "The fabric has no subnet manager: start opensm, or the switch's."
                                         : "Check its cable and its switch port; `ibstat` shows more.");
}

void judge_addresses(const Cluster& given, Findings& findings) {
    std::map<std::string, std::map<std::size_t, std::string>> holders;  // Address, host, interface.
    for (std::size_t number = 0; number < given.hosts.size(); ++number)
        for (const NetworkInterface& interface : given.hosts[number].survey.devices.interfaces)
            for (const std::string& address : interface.addresses)
                if (given.hosts[number].examined() && interface.admitted && !address.starts_with("fe80:"))
                    holders[without_prefix_length(address)][number] = interface.name;
    for (const auto& [address, hosts] : holders) {
        if (hosts.size() < 2) continue;
        std::set<std::string> unique;
        for (const auto& [number, interface] : hosts) unique.insert(interface);
        const std::vector<std::string> names(unique.begin(), unique.end());
        for (const auto& [number, interface] : hosts)
            findings.add(
                "shared-address", given.hosts[number].name,
                fmt::format("Each has the address {}, on {}. It cannot lead from one to another, so "
                            "Hawser does not dial it between them.",
                            address, joined(names, " or ")),
                fmt::format("If it is a bridge for containers, leave it out: `interfaces = ^{}` in "
                            "hawser.conf. If it is meant to carry traffic, give each host its own address.",
                            joined(names, ",")));
    }
}

// A host's rail, or with no name, the whole host.
using End = std::pair<std::size_t, std::string>;

struct BrokenLink {
    End from;
    End to;
    std::string reason;
};

const NetworkInterface* interface_at(const Cluster& given, const End& end) {
    const auto& all = given.hosts[end.first].survey.devices.interfaces;
    const auto found =
        std::find_if(all.begin(), all.end(), [&](auto& each) { return each.name == end.second; });
    return found == all.end() ? nullptr : &*found;
}

bool is_down(const Cluster& given, const End& end) {
    const NetworkInterface* interface = interface_at(given, end);
    return interface && !interface->up;
}

std::string far_rail(const Host& peer, const Probe& probe) {
    for (const NetworkInterface& interface : peer.survey.devices.interfaces)
        for (const std::string& address : interface.addresses)
            if (without_prefix_length(address) == probe.far_address) return interface.name;
    return probe.rail;
}

std::vector<BrokenLink> find_breaks(const Cluster& given) {
    std::vector<BrokenLink> breaks;
    for (std::size_t from = 0; from < given.hosts.size(); ++from) {
        if (!given.hosts[from].examined()) continue;
        std::vector<std::vector<const Probe*>> by_peer(given.hosts.size());
        for (const Probe& probe : given.hosts[from].probes) by_peer[probe.peer].push_back(&probe);
        for (std::size_t to = 0; to < given.hosts.size(); ++to) {
            if (to == from || !given.hosts[to].examined()) continue;
            const auto& probes = by_peer[to];
            const bool reached =
                std::any_of(probes.begin(), probes.end(), [](auto* each) { return each->works; });
            std::vector<std::string> reasons;
            for (const Probe* probe : probes) {
                if (probe->works) continue;
                reasons.push_back(fmt::format("{}: {}", probe->rail, probe->reason));
                if (reached && probe->expected)
                    breaks.push_back(
                        {{from, probe->rail}, {to, far_rail(given.hosts[to], *probe)}, probe->reason});
            }
            if (!reached)
                breaks.push_back({{from, ""},
                                  {to, ""},
                                  reasons.empty() ? "no device could lead there" : joined(reasons, "; ")});
        }
    }
    return breaks;
}

// One fault breaks many pairs. It is likeliest at an end that is down, or else in the most of them.
End prime_suspect(const Cluster& given, const std::vector<BrokenLink>& breaks) {
    std::map<End, int> counts;
    for (const BrokenLink& each : breaks) {
        ++counts[each.from];
        ++counts[each.to];
    }
    const auto guilt = [&](const auto& entry) {
        return std::pair(is_down(given, entry.first), entry.second);
    };
    return std::max_element(counts.begin(), counts.end(),
                            [&](auto& a, auto& b) { return guilt(a) < guilt(b); })
        ->first;
}

void report(const Cluster& given, const End& suspect, const std::vector<BrokenLink>& breaks,
            Findings& findings) {
    std::set<std::size_t> not_reached;
    std::set<std::size_t> not_reached_by;
    const BrokenLink* example = &breaks.front();
    for (const BrokenLink& each : breaks) {
        if (each.from == suspect) {
            if (not_reached.empty()) example = &each;
            not_reached.insert(each.to.first);
        } else {
            not_reached_by.insert(each.from.first);
        }
    }
    const bool one_way = not_reached.empty() || not_reached_by.empty();
    std::vector<std::string> clauses;
    if (not_reached == not_reached_by) {
        clauses.push_back("between it and " + names_of(given, not_reached));
    } else {
        if (!not_reached.empty()) clauses.push_back("from it to " + names_of(given, not_reached));
        if (!not_reached_by.empty())
            clauses.push_back(fmt::format("from {} to it", names_of(given, not_reached_by)));
    }
    const auto& [number, rail] = suspect;
    const std::string text = fmt::format("{} {} ({}).", rail.empty() ? "No rail works" : rail + " is dead",
                                         joined(clauses, ", or "), example->reason);
    std::string fix = "Check the cable, the switch port and the firewall at both ends.";
    if (is_down(given, suspect))
        fix = fmt::format("Run `ip link set {} up` there, and check its cable.", rail);
    else if (one_way)
        fix =
            "Calls work the other way, which points to a firewall: open the ports between these hosts. The "
            "`ports` setting keeps Hawser to a range.";
    else if (rail.empty())
        fix =
            "Give the hosts a network in common that the `transports` and `interfaces` settings allow, and "
            "open "
            "the firewall between them. The `ports` setting keeps Hawser to a range.";
    if (!rail.empty())
        fix += fmt::format(" Jobs go on over the other rails; `interfaces = ^{}` leaves it out.", rail);
    findings.add(rail.empty() ? "no-path" : "dead-rail", given.hosts[number].name, text, fix);
}

}  // namespace

void judge_network(const Cluster& given, Findings& findings) {
    for (const Host& host : given.hosts)
        if (host.examined()) judge_transports(given, host, findings);
    judge_rdma_ports(given, findings);
    judge_addresses(given, findings);
    for (std::vector<BrokenLink> breaks = find_breaks(given); !breaks.empty();) {
        const End suspect = prime_suspect(given, breaks);
        const auto its = std::stable_partition(breaks.begin(), breaks.end(), [&](const BrokenLink& each) {
            return each.from != suspect && each.to != suspect;
        });
        report(given, suspect, {its, breaks.end()}, findings);
        breaks.erase(its, breaks.end());
    }
}

}  // namespace hawser::cli::doctor
