#include "launcher/report/records.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "base/clock.hpp"
#include "base/text.hpp"

namespace hawser::launcher::report {
namespace {

constexpr std::size_t longest_command = 2000;

}  // namespace

std::int64_t monotonic_now() { return SystemClock().now().count(); }

bool Process::finished() const {
    return !summaries.empty() &&
           std::all_of(summaries.begin(), summaries.end(), [](auto& each) { return each.second.finished; });
}

void Records::add_job(const Launch& launch) {
    if (jobs.contains(launch.first)) return;
    std::vector<std::string> commands;
    commands.reserve(launch.applications.size());
    for (const Application& each : launch.applications) commands.push_back(joined(each.command, " "));
    std::string command = joined(commands, " : ");
    if (command.size() > longest_command) command.replace(longest_command, std::string::npos, "...");
    jobs[launch.first] = {launch.size(), printable(command)};
    first_processes[launch.job_id] = launch.first;
    while (hosts.size() < launch.names.size()) hosts.push_back(printable(launch.names[hosts.size()]));
    processes.resize(std::max(size(), launch.first + launch.size()));
    for (int rank = 0; rank < launch.size(); ++rank) {
        processes[launch.first + rank].first = launch.first;
        processes[launch.first + rank].node = launch.ranks[rank].node;
    }
}

void Records::add_summary(int process, job::profile::Summary summary) {
    Process& record = processes[process];
    first_processes[summary.job] = record.first;
    record.last_heard = monotonic_now();
    record.summaries[summary.job] = std::move(summary);
}

void Records::add_notice(const Notice& notice, std::optional<int> process) {
    if (notices.size() == most_notices || static_cast<std::size_t>(notice.id) >= notice_table.size())
        ++notices_left_out;
    else
        notices.push_back({{notice.id, printable(notice.text)}, process, monotonic_now()});
}

std::optional<int> Records::process_of(const job::Process& peer) const {
    const auto first = first_processes.find(peer.job);
    if (first == first_processes.end() || peer.rank < 0 || peer.rank >= jobs.at(first->second).size)
        return std::nullopt;
    return first->second + peer.rank;
}

std::string Records::describe(int process) const {
    const int first = processes[process].first;
    if (first == 0) return fmt::format("rank {}", process);
    return fmt::format("rank {} of spawned job {}", process - first,
                       std::distance(jobs.begin(), jobs.find(first)));
}

}  // namespace hawser::launcher::report
