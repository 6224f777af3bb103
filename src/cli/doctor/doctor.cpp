// `hawser doctor`: what would keep a job on these hosts from starting, or slow it.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <map>
#include <tuple>

#include "base/prefix.hpp"
#include "base/settings_sources.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/doctor/examiner.hpp"
#include "cli/doctor/printout.hpp"
#include "cli/job_options.hpp"
#include "cli/json.hpp"
#include "cli/output.hpp"
#include "job/report.hpp"
#include "launcher/coordinator/mapping.hpp"
#include "launcher/coordinator/plan.hpp"
#include "launcher/environment.hpp"
#include "launcher/tree/identity.hpp"
#include "transport/families.hpp"

namespace hawser::cli {
namespace doctor {
namespace {

// Each host holds every other's card, and a connection to it on each rail.
constexpr std::size_t most_hosts = 1024;

Result<> list_hosts(const launcher::CommandLine& command_line, Cluster& given) {
    auto listed = launcher::listed_hosts(command_line);
    if (!listed) return listed.error();
    given.hosts_are_listed = !listed->empty();
    if (listed->empty()) listed->push_back({job::own_host_name()});
    std::map<std::string, std::size_t> known;
    for (const launcher::HostEntry& entry : *listed) {
        const auto [place, is_new] = known.try_emplace(lower_case(entry.name), given.hosts.size());
        if (known.size() > most_hosts)
            return usage_error("the doctor checks at most " + job::counted(most_hosts, "host") +
                               " at a time");
        if (is_new) given.hosts.push_back({entry.name, 0, launcher::is_this_host(entry.name)});
        int& slots = given.hosts[place->second].slots;
        slots = std::min(slots + entry.slots, job::most_ranks);
    }
    return {};
}

void judge_settings(std::vector<Notice> notices, Findings& findings) {
    std::ignore = Settings::from_environment(notices);
    for (const Notice& notice : notices)
        findings.add(
            "settings", job::own_host_name(), notice.text,
            "Correct or remove it. `hawser info` lists the settings and where their values come from.");
}

// Runs the acceptance trials, if they were asked for, and prints all that was found.
Result<> conclude(const Arguments& arguments, const Cluster& given, Findings& findings) {
    const bool accepting = arguments.has("--acceptance");
    const std::string path = arguments.value("--output").value_or("hawser-acceptance.json");
    // Before the trials, which take a while. An earlier file stays until they are over.
    if (accepting && !std::ofstream(path, std::ios::app))
        return usage_error(system_error(fmt::format("cannot write '{}'", path)).message);
    const auto tried =
        accepting ? try_transports(given, mpirun_words(arguments), findings) : std::vector<Acceptance>();
    if (!tried) return tried.error();
    const Json::Value document = findings_as_json(given, *tried, findings);
    arguments.has("--json") ? print_json(document) : print_findings(given, *tried, findings);
    if (!accepting) return {};
    if (!(std::ofstream(path) << json_document(document) << std::flush))
        return system_error(fmt::format("cannot write '{}'", path));
    if (!arguments.has("--json"))
        print(fmt::format("Wrote {}, to send with a bug report.\n", printable(path)));
    return {};
}

Result<int> examine(const Arguments& arguments) {
    if (arguments.has("--output") && !arguments.has("--acceptance"))
        return usage_error("--output names the file of --acceptance");
    const auto patience = arguments.number("--rail-timeout", 3, 1, 600);
    if (!patience) return patience.error();
    Findings findings;
    judge_settings(launcher::adopt_settings_files(), findings);
    const auto command_line = mpirun_command_line(arguments);
    if (!command_line) return command_line.error();
    Cluster given;
    if (const auto listed = list_hosts(*command_line, given); !listed) return listed.error();
    auto plan = launcher::plan_launch(*command_line);
    if (!plan) return plan.error();
    if (const auto planned = launcher::plan_tree(*plan, *command_line); !planned) return planned.error();
    const auto settings = launcher::settings_in(plan->root.environment);
    if (!settings) return settings.error();
    Result<> checked;
    launcher::with_environment(plan->root.environment,
                               [&] { checked = transport::check_transport_names(settings->transports); });
    if (!checked) return checked.error();
    const auto prefix = own_prefix();
    if (!prefix) return prefix.error();
    given.settings = *settings;
    given.prefix = *prefix;

    if (const auto made = visit_hosts(given.hosts, plan->root, static_cast<int>(*patience)); !made)
        return made.error();
    judge_hosts(given, findings);
    judge_network(given, findings);
    if (const auto told = conclude(arguments, given, findings); !told) return told.error();
    return findings.all().empty() ? 0 : 1;
}

Result<int> examine_operand(const Arguments& arguments) {
    if (arguments.options.size() > (arguments.has("--json") ? 1 : 0))
        return usage_error("a program is examined on this host alone, so only --json goes with it");
    Findings findings;
    const auto needs = examine_program(arguments.operands.front(), findings);
    if (!needs) return needs.error();
    arguments.has("--json") ? print_program_as_json(*needs, findings) : print_program(*needs, findings);
    return findings.all().empty() ? 0 : 1;
}

Result<int> run(const Arguments& arguments) {
    if (!arguments.operands.empty()) return examine_operand(arguments);
    if (!arguments.has(examiner_option)) return examine(arguments);
    if (const auto examined = examine_this_host(); !examined) return examined.error();
    return 0;
}

constexpr std::array options{
    host_option,
    host_file_option,
    launch_agent_option,
    launch_timeout_option,
    Option{"--rail-timeout", "SECONDS", "Time that a rail has to answer (default 3)"},
    Option{"--acceptance", "", "Also run checked traffic on each transport, and measure it"},
    Option{"-o, --output", "FILE", "Where that writes its results (default hawser-acceptance.json)"},
    set_option,
    json_option,
    Option{examiner_option, "", ""},
};

}  // namespace
}  // namespace doctor

const Command doctor_command{
    .name = "doctor",
    .operands = "[PROGRAM]",
    .summary = "Check this machine, a cluster or a program, and say how to fix what is wrong",
    .details = "The exit status is 0 if there is no problem, and 1 if there is any.",
    .options = doctor::options,
    .most_operands = 1,
    .run = doctor::run};

}  // namespace hawser::cli
