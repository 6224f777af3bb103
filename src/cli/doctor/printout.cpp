#include "cli/doctor/printout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "base/text.hpp"
#include "cli/json.hpp"
#include "cli/output.hpp"
#include "job/report.hpp"

namespace hawser::cli::doctor {
namespace {

// Beyond this, hosts that are alike share a row, and only --json lists their devices.
constexpr std::size_t most_hosts_apart = 16;

constexpr std::array standing_names{"examined", "alias", "unreachable", "not-installed", "other-version"};

const char* standing_of(const Host& host) { return standing_names[static_cast<std::size_t>(host.standing)]; }

std::vector<std::string> cells_of(const Host& host) {
    if (!host.examined())
        return {"-", "-", "-", "-",
                host.standing == Standing::alias ? "is " + host.detail : standing_of(host)};
    const Survey& survey = host.survey;
    std::vector<std::string> transports;
    for (const launcher::TransportState& each : survey.devices.transports)
        if (each.obstacle.empty()) transports.push_back(each.name);
    return {fmt::format("{} of {}", survey.usable_cores, survey.online_cpus),
            describe_memory_limit(survey.locked_memory),
            survey.descriptors == unlimited ? "unlimited" : std::to_string(survey.descriptors),
            survey.cross_memory ? "yes" : "no", joined(transports, ", ")};
}

std::string host_table(const std::vector<Host>& hosts) {
    std::vector<std::pair<std::vector<std::string>, std::vector<std::string>>> rows;  // Cells, and names.
    for (const Host& host : hosts) {
        std::vector<std::string> cells = cells_of(host);
        auto alike = std::find_if(rows.begin(), rows.end(), [&](auto& row) {
            return hosts.size() > most_hosts_apart && row.first == cells;
        });
        if (alike == rows.end()) alike = rows.emplace(alike, std::move(cells), std::vector<std::string>());
        alike->second.push_back(host.name);
    }
    Table table({"Host", "Usable CPUs", "Locked memory", "Descriptors", "Cross-memory", "Transports"});
    for (auto& [cells, names] : rows) {
        cells.insert(cells.begin(), names.size() == 1
                                        ? names[0]
                                        : fmt::format("{} and {} more", names[0], names.size() - 1));
        table.add(std::move(cells));
    }
    return table.text() + '\n';
}

std::string device_table(const std::vector<Host>& hosts) {
    if (hosts.size() > most_hosts_apart) return {};
    Table table({"Host", "Device", "State", "Details"});
    bool any = false;
    for (const Host& host : hosts) {
        if (!host.examined()) continue;
        auto rows = device_rows(host.survey.devices);
        std::ranges::move(gpu_rows(host.survey.gpus), std::back_inserter(rows));
        for (std::vector<std::string>& row : rows) {
            row.insert(row.begin(), host.name);
            table.add(std::move(row));
            any = true;
        }
    }
    return any ? table.text() + '\n' : "";
}

std::string rail_table(const std::vector<Host>& hosts) {
    struct Tally {
        int working = 0;
        std::vector<std::string> broken;
    };
    constexpr std::size_t most_named = 4;
    std::map<std::pair<std::string, std::string>, Tally> rails;
    for (const Host& host : hosts)
        for (const Probe& probe : host.probes) {
            if (probe.works)
                ++rails[{probe.rail, probe.transport}].working;
            else if (probe.expected)
                rails[{probe.rail, probe.transport}].broken.push_back(host.name + " to " +
                                                                      hosts[probe.peer].name);
        }
    Table table({"Rail", "Transport", "Handshakes", "Failed"});
    for (auto& [rail, tally] : rails) {
        const std::size_t tried = tally.working + tally.broken.size();
        if (tally.broken.size() > most_named) {
            tally.broken.resize(most_named);
            tally.broken.emplace_back("...");
        }
        table.add({rail.first, rail.second, fmt::format("{} of {}", tally.working, tried),
                   joined(tally.broken, ", ")});
    }
    return rails.empty() ? "" : table.text() + '\n';
}

Json::Value json_limit(std::uint64_t limit) {
    return limit == unlimited ? Json::Value() : Json::UInt64{limit};
}

Json::Value describe_host(const Host& host) {
    Json::Value entry;
    entry["name"] = json_text(host.name);
    entry["status"] = standing_of(host);
    entry["detail"] = host.examined() ? Json::Value() : json_text(host.detail);
    entry["slots"] = host.slots;
    if (!host.examined()) return entry;
    const Survey& survey = host.survey;
    add_json(entry, survey.devices);
    add_json(entry, survey.gpus);
    entry["locked_memory"] = json_limit(survey.locked_memory);
    entry["descriptors"] = json_limit(survey.descriptors);
    entry["cross_memory"] = survey.cross_memory;
    entry["online_cpus"] = survey.online_cpus;
    entry["allowed_cpus"] = survey.allowed_cpus;
    entry["cpu_quota"] = survey.quota_percent == 0 ? Json::Value() : survey.quota_percent / 100.0;
    return entry;
}

void print_problems(const Findings& findings) {
    for (const Finding& finding : findings.all())
        print(fmt::format("{} on {}\n{}{}\n", finding.id, printable(job::describe_hosts(finding.hosts)),
                          wrapped(printable(finding.text), 2), wrapped("Fix: " + printable(finding.fix), 2)));
    print(findings.all().empty() ? "No problems found.\n"
                                 : job::counted(findings.all().size(), "problem") + " found.\n");
}

void add_problems(Json::Value& document, const Findings& findings) {
    document["version"] = HAWSER_VERSION;
    document["findings"] = Json::arrayValue;
    for (const Finding& finding : findings.all()) {
        Json::Value& entry = document["findings"].append({});
        entry["id"] = json_text(finding.id);
        entry["hosts"] = json_texts(finding.hosts);
        entry["text"] = json_text(finding.text);
        entry["fix"] = json_text(finding.fix);
    }
}

std::string acceptance_table(const std::vector<Acceptance>& tried) {
    Table table({"Transport", "Plain", "Shortages", ">Latency (us)", ">MB/s", ">Ports' MB/s", ">Share"});
    const auto figure = [](std::optional<double> value, int decimals) {
        return value ? fmt::format("{:.{}f}", *value, decimals) : "-";
    };
    for (const Acceptance& each : tried) {
        const auto& [speed, ports] = std::tie(each.megabytes_a_second, each.ports_megabytes_a_second);
        table.add({each.transport, each.trials[0].passed ? "passed" : "FAILED",
                   each.trials[1].passed ? "passed" : "FAILED", figure(each.latency_microseconds, 2),
                   figure(speed, 0), figure(ports, 0),
                   speed && ports ? fmt::format("{:.0f}%", 100 * *speed / *ports) : "-"});
    }
    return tried.empty() ? "" : table.text() + '\n';
}

Json::Value describe_acceptance(const Acceptance& tried) {
    const auto figure = [](std::optional<double> value) { return value ? *value : Json::Value(); };
    Json::Value entry;
    entry["transport"] = json_text(tried.transport);
    entry["latency"] = figure(tried.latency_microseconds);
    entry["bandwidth"] = figure(tried.megabytes_a_second);
    entry["port_rate"] = figure(tried.ports_megabytes_a_second);
    for (const Trial& trial : tried.trials) {
        Json::Value& run = entry["trials"].append({});
        run["name"] = json_text(trial.name);
        run["passed"] = trial.passed;
        run["options"] = json_texts(trial.options);
        run["output"] = json_texts(trial.output);
        run["wrong"] = Json::objectValue;
        for (const auto& [check, buffers] : trial.wrong) run["wrong"][check] = Json::Int64{buffers};
    }
    return entry;
}

}  // namespace

void print_findings(const Cluster& given, const std::vector<Acceptance>& tried, const Findings& findings) {
    print(host_table(given.hosts) + device_table(given.hosts) + rail_table(given.hosts) +
          acceptance_table(tried));
    print_problems(findings);
}

Json::Value findings_as_json(const Cluster& given, const std::vector<Acceptance>& tried,
                             const Findings& findings) {
    Json::Value document;
    document["hosts"] = document["links"] = Json::arrayValue;
    for (const Host& host : given.hosts) {
        document["hosts"].append(describe_host(host));
        for (const Probe& probe : host.probes) {
            Json::Value& entry = document["links"].append({});
            entry["from"] = json_text(host.name);
            entry["to"] = json_text(given.hosts[probe.peer].name);
            entry["transport"] = json_text(probe.transport);
            entry["rail"] = json_text(probe.rail);
            entry["works"] = probe.works;
            entry["expected"] = probe.expected;
            entry["reason"] = probe.works ? Json::Value() : json_text(probe.reason);
        }
    }
    for (const Acceptance& each : tried) document["acceptance"].append(describe_acceptance(each));
    add_problems(document, findings);
    return document;
}

void print_program(const std::vector<MpiNeed>& needs, const Findings& findings) {
    Table table({"File", "Needs", "ABI"});
    for (const MpiNeed& need : needs) table.add({need.file, need.library, std::string(need.abi)});
    print(needs.empty()
              ? "It links no MPI library. If it loads one as it runs, as Python does, name that module.\n\n"
              : table.text() + '\n');
    print_problems(findings);
}

void print_program_as_json(const std::vector<MpiNeed>& needs, const Findings& findings) {
    Json::Value document;
    document["needs"] = Json::arrayValue;
    for (const MpiNeed& need : needs) {
        Json::Value& entry = document["needs"].append({});
        entry["file"] = json_text(need.file);
        entry["library"] = json_text(need.library);
        entry["abi"] = json_text(need.abi);
    }
    add_problems(document, findings);
    print_json(document);
}

}  // namespace hawser::cli::doctor
