#include "launcher/diagnosis/findings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "job/report.hpp"

namespace hawser::launcher {
namespace {

constexpr auto time_for_other_ranks = std::chrono::milliseconds(200);

std::string describe_entry(const Findings::Entry& entry) {
    if (entry.finding.id == job::FindingId::failed_call) return "";  // It is the job's last line anyway.
    std::set<int> others = entry.ranks;
    std::string lines = entry.details;
    for (const job::Party& party : entry.finding.parties) {
        others.erase(party.rank);
        if (entry.details.empty()) lines += fmt::format("  {}\n", job::describe_party(party));
    }
    if (!others.empty())
        lines += fmt::format("  The same lines did so on {}.\n", job::describe_ranks(others));
    return job::describe_finding(entry.finding, lines);
}

}  // namespace

void Findings::add(const job::Finding& finding, std::string details) {
    if (static_cast<std::size_t>(finding.id) >= job::finding_table.size()) return;
    const auto [known, is_new] = by_likeness_.try_emplace(finding.likeness(), entries_.size());
    if (is_new && printed_ == entries_.size()) due_ = SteadyClock::now() + time_for_other_ranks;
    if (is_new) entries_.push_back({finding, std::move(details), {}});
    for (const job::Party& party : finding.parties) entries_[known->second].ranks.insert(party.rank);
}

std::string Findings::take_due(Poller& poller) {
    if (printed_ == entries_.size()) return "";
    if (SteadyClock::now() >= due_) return take_unprinted();
    poller.at(due_, [] {});
    return "";
}

std::string Findings::take_unprinted() {
    std::string lines;
    while (printed_ < entries_.size()) lines += describe_entry(entries_[printed_++]);
    return lines;
}

std::string Findings::take_all() {
    if (entries_.empty()) return "";
    return take_unprinted() + fmt::format("hawser: the check found {} and {}\n",
                                          job::counted(count(job::Severity::error), "error"),
                                          job::counted(count(job::Severity::warning), "warning"));
}

std::size_t Findings::count(job::Severity severity) const {
    return std::ranges::count(entries_, severity,
                              [](const Entry& entry) { return entry.finding.row().severity; });
}

}  // namespace hawser::launcher
