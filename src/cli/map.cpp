// `hawser map`: where a job's ranks would run.
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <set>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/map_picture.hpp"
#include "cli/output.hpp"
#include "job/report.hpp"
#include "launcher/coordinator/plan.hpp"
#include "launcher/environment.hpp"
#include "launcher/launch_placement.hpp"

namespace hawser::cli {
namespace {

struct PlacedHost {
    std::string name;
    std::vector<int> ranks;
    launcher::placement::HostPlacement placement;
};

// The program may be left out.
Result<launcher::CommandLine> read_mpirun_arguments(const std::vector<std::string>& operands) {
    std::vector<std::string_view> words(operands.begin(), operands.end());
    words.emplace_back("program");  // If there is one already, this is one more of its arguments.
    auto command_line = launcher::parse_command_line("", words);
    if (command_line) return command_line;
    // The word was taken for an option's value, or followed one that must come last.
    words.pop_back();
    auto as_typed = launcher::parse_command_line("", words);
    const bool lacks_only_program = !as_typed && as_typed.error().message.starts_with("no program to run");
    return lacks_only_program ? std::move(command_line) : std::move(as_typed);
}

void remark(std::string_view text) {
    std::fputs(fmt::format("hawser: {}\n", printable(text)).c_str(), stderr);
}

// In the order of their first ranks.
Result<std::vector<PlacedHost>> place_hosts(const launcher::Launch& launch,
                                            const launcher::placement::Topology& topology) {
    std::vector<PlacedHost> hosts;
    std::map<int, std::size_t> positions;  // By node.
    for (int rank = 0; rank < launch.size(); ++rank) {
        const int node = launch.ranks[rank].node;
        const auto [position, is_new] = positions.try_emplace(node, hosts.size());
        if (is_new) hosts.push_back({launch.names[node], {}, {}});
        hosts[position->second].ranks.push_back(rank);
    }
    std::set<launcher::placement::PlacementNotice::Kind> told;
    for (PlacedHost& host : hosts) {
        const auto ranks = launcher::with_programs(launch, host.ranks);
        auto placed = launcher::placement::place(topology, launch.placement, ranks);
        if (!placed)
            return Error{placed.error().fault,
                         (hosts.size() > 1 ? "on " + host.name + ", " : "") + placed.error().message};
        host.placement = std::move(*placed);
        for (const auto& notice : launcher::placement_notices(launch, ranks, host.placement))
            if (told.insert(notice.kind).second) remark(notice.text);
    }
    return hosts;
}

Json::Value placement_json(const std::vector<PlacedHost>& hosts) {
    Json::Value document;
    for (const PlacedHost& host : hosts)
        for (std::size_t i = 0; i < host.ranks.size(); ++i) {
            Json::Value& entry = document["ranks"][host.ranks[i]];
            entry["rank"] = host.ranks[i];
            entry["host"] = json_text(host.name);
            entry["bound"] = !host.placement.cpus[i].empty();
            for (const int cpu : host.placement.cpus_of(i)) entry["cpus"].append(cpu);
        }
    return document;
}

void print_hosts(const std::vector<PlacedHost>& hosts, const launcher::placement::Topology& topology) {
    std::vector<const PlacedHost*> drawn;
    for (const PlacedHost& host : hosts) {
        const std::string heading = fmt::format("{}: {}", printable(host.name),
                                                job::describe_ranks({host.ranks.begin(), host.ranks.end()}));
        const auto alike = std::ranges::find_if(
            drawn, [&](const PlacedHost* other) { return other->placement.cpus == host.placement.cpus; });
        if (alike != drawn.end()) {
            print(fmt::format("{}, placed as on {}\n", heading, printable((*alike)->name)));
            continue;
        }
        print(fmt::format("{}{}\n\n{}\n", drawn.empty() ? "" : "\n", heading,
                          draw_host(topology, host.ranks, host.placement)));
        Table table({">Rank", "CPUs"});
        for (std::size_t i = 0; i < host.ranks.size(); ++i) {
            const launcher::placement::Cpus& cpus = host.placement.cpus_of(i);
            table.add(
                {std::to_string(host.ranks[i]), job::describe_numbers({cpus.begin(), cpus.end()}) +
                                                    (host.placement.cpus[i].empty() ? " (unbound)" : "")});
        }
        print(table.text(2) + (&host == &hosts.back() ? "" : "\n"));
        drawn.push_back(&host);
    }
}

Result<int> show_placement(const Arguments& arguments) {
    const std::string description = arguments.value("--topology").value_or("");
    if (arguments.has("--topology") && description.empty())
        return usage_error("--topology needs a file or a synthetic topology");
    launcher::adopt_settings_files();
    auto command_line = read_mpirun_arguments(arguments.operands);
    if (!command_line) return command_line.error();
    if (!command_line->reply.empty()) {
        print(command_line->reply);
        return 0;
    }
    command_line->topology = description;
    const auto topology = launcher::placement::load_topology_for(command_line->within_host, description);
    if (!topology) return topology.error();
    const auto plan = launcher::plan_launch(*command_line);
    if (!plan) return plan.error();
    for (const std::string& text : command_line->remarks) remark(text);
    const auto hosts = place_hosts(plan->launch, *topology);
    if (!hosts) return hosts.error();
    if (arguments.has("--json"))
        print_json(placement_json(*hosts));
    else
        print_hosts(*hosts, *topology);
    return 0;
}

constexpr std::array map_options{
    Option{
        "--topology", "FILE",
        "Every host is like this XML file of lstopo's, or this synthetic topology (default: like this host)"},
    json_option,
};

}  // namespace

const Command map_command{
    .name = "map",
    .operands = "[MPIRUN-ARGUMENT...]",
    .summary = "Show where mpirun would place a job's ranks, without starting it",
    .details =
        "Its own options come first, and the program may be left out:\n"
        "hawser map --topology 'package:2 numa:4 core:16 pu:2' -n 8 --map-by numa:PE=16",
    .options = map_options,
    .forwards = true,
    .forwards_options = true,
    .run = show_placement,
};

}  // namespace hawser::cli
