#include "cli/doctor/acceptance.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <utility>

#include "base/text.hpp"
#include "cli/bench/measurements.hpp"
#include "cli/own_job.hpp"

namespace hawser::cli::doctor {
namespace {

using Words = std::vector<std::string>;

constexpr std::size_t most_lines_kept = 2000;

Words with(Words words, std::initializer_list<std::string> more) {
    words.insert(words.end(), more);
    return words;
}

const launcher::TransportState* usable_on(const Host& host, const std::string& transport) {
    const auto& states = host.survey.devices.transports;
    const auto state = std::ranges::find(states, transport, &launcher::TransportState::name);
    return state != states.end() && state->obstacle.empty() ? &*state : nullptr;
}

// A device is an interface, an RDMA port (mlx5_0:1) or an adapter (efa_0-rdm). Slingshot's cxi0 is also hsn0.
std::optional<double> rate_of_ports(const Host& host, const std::string& transport) {
    double megabits = 0;
    for (const std::string& device : usable_on(host, transport)->devices) {
        const std::string interface = device.starts_with("cxi") ? "hsn" + device.substr(3) : device;
        const std::string adapter = device.substr(0, device.find_first_of(":-"));
        for (const NetworkInterface& each : host.survey.devices.interfaces)
            if (each.up && each.name == interface) megabits += std::max(each.megabits, 0);
        for (const RdmaPort& port : host.survey.devices.rdma_ports)
            if (port.active() && split(port.name, ':')[0] == adapter &&
                (device == port.name || device.find(':') == std::string::npos))
                megabits += 1000 * std::strtod(port.rate.c_str(), nullptr);  // As "200 Gb/sec (4X HDR)".
    }
    return megabits > 0 ? std::optional(megabits / 8) : std::nullopt;
}

Result<Trial> run_trial(std::string name, Words options) {
    Trial trial{std::move(name), std::move(options)};
    const auto succeeded =
        run_job({.options = trial.options, .program = "hawser-accept", .with_errors = true}, [&](auto line) {
            const auto words = split(line, '\t');
            if (words.size() == 3 && words[0] == "check")
                trial.wrong[std::string(words[1])] = parse_integer(words[2]).value_or(1);
            else if (trial.output.size() < most_lines_kept)
                trial.output.emplace_back(line);
        });
    if (!succeeded) return succeeded.error();
    trial.passed =
        *succeeded && std::ranges::all_of(trial.wrong, [](auto& each) { return each.second == 0; });
    return trial;
}

void judge_trial(const std::string& transport, const Trial& trial, const std::vector<const Host*>& hosts,
                 Findings& findings) {
    if (trial.passed) return;
    Words wrong;
    for (const auto& [check, buffers] : trial.wrong)
        if (buffers != 0) wrong.push_back(check);
    const std::string text =
        fmt::format("The {} trial on {} {}.", trial.name, transport,
                    wrong.empty() ? "did not finish" : "received wrong data in " + joined(wrong, " and "));
    for (const Host* host : hosts)
        findings.add("acceptance", host->name, text,
                     fmt::format("Send the acceptance file with a bug report. Until then, `transports = ^{}` "
                                 "leaves it out.",
                                 transport));
}

// Between two hosts if there are two, with one rank on each.
void measure_pair(Acceptance& result, const Words& options, bool between_hosts) {
    const auto measured = bench::measure(with(options, {"-n", "2", "-ppn", between_hosts ? "1" : "2"}),
                                         {"100", "4194304", "host", "latency", "bandwidth"});
    if (!measured) return;
    result.latency_microseconds = measured->seconds.at("latency").begin()->second * 1e6;
    double best = 0;
    for (const auto& [bytes, seconds] : measured->seconds.at("bandwidth"))
        best = std::max(best, static_cast<double>(bytes) / seconds / 1e6);
    result.megabytes_a_second = best;
}

Result<Acceptance> try_transport(const std::string& transport, const std::vector<const Host*>& hosts,
                                 const Words& reach, Findings& findings) {
    // Ranks of one host share memory, as in a real job, unless that would leave the network untried.
    const bool between_hosts = hosts.size() > 1;
    const bool with_shm = between_hosts && usable_on(*hosts[0], "shm");
    const Words options = with(reach, {"--oversubscribe", "--timeout", "600", "--set", "end_on_deadlock=1",
                                       "--set", "transports=" + transport + (with_shm ? ",shm" : "")});
    const std::size_t per_host = between_hosts ? 2 : 3;
    const Words plain = with(options, {"-ppn", std::to_string(per_host), "-n",
                                       std::to_string(per_host * hosts.size()), "--set", "stats=1"});
    const Words starved = with(plain, {"--set", "eager_budget=64K", "--set", "registered_memory=3M", "--set",
                                       "verbs_send_queue=2", "--set", "cross_memory=0"});
    Acceptance result{transport};
    for (const auto& [name, words] : {std::pair{"plain", plain}, std::pair{"shortages", starved}}) {
        auto trial = run_trial(name, words);
        if (!trial) return trial.error();
        judge_trial(transport, *trial, hosts, findings);
        result.trials.push_back(std::move(*trial));
    }
    if (result.trials.front().passed) {
        measure_pair(result, options, between_hosts);
        if (!result.latency_microseconds) judge_trial(transport, {"speed", {}}, hosts, findings);
    }
    if (between_hosts) result.ports_megabytes_a_second = rate_of_ports(*hosts[0], transport);
    return result;
}

}  // namespace

Result<std::vector<Acceptance>> try_transports(const Cluster& given, const Words& options,
                                               Findings& findings) {
    std::vector<Acceptance> results;
    std::vector<const Host*> hosts;
    for (const Host& host : given.hosts) {
        if (host.examined())
            hosts.push_back(&host);
        else if (host.standing != Standing::alias)
            return results;
    }
    for (const launcher::TransportState& state : hosts[0]->survey.devices.transports) {
        const std::vector<const Host*> parties = state.name == "shm" ? std::vector{hosts[0]} : hosts;
        if (!std::ranges::all_of(parties, [&](const Host* host) { return usable_on(*host, state.name); }))
            continue;
        auto result = try_transport(state.name, parties, options, findings);
        if (!result) return result.error();
        results.push_back(std::move(*result));
    }
    return results;
}

}  // namespace hawser::cli::doctor
