#include "launcher/diagnosis/wording.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "job/report.hpp"

namespace hawser::launcher {
namespace {

using Kind = job::PeerOperation::Kind;

constexpr std::size_t most_transfers = 3;

std::vector<job::PeerOperation> transfers_of(const job::Wait& wait) {
    std::vector<job::PeerOperation> transfers = wait.needs;
    std::erase_if(transfers, [](const job::PeerOperation& need) { return need.kind == Kind::participation; });
    return transfers;
}

std::string where(const job::Wait& wait) {
    return wait.place.text.empty() ? "" : ", in " + printable(wait.place.text);
}

}  // namespace

std::string CommunicatorNames::operator()(const job::Communicator& communicator) {
    if (!communicator.name.empty()) return printable(communicator.name);
    const std::size_t number =
        unnamed_.try_emplace(communicator.identity(), unnamed_.size() + 1).first->second;
    return fmt::format("unnamed communicator {} (size {})", number, communicator.size);
}

const job::Communicator* communicator_of(const RankView& rank, const job::PeerOperation& operation) {
    const auto index = static_cast<std::size_t>(operation.communicator);
    return index < rank.status.communicators.size() ? &rank.status.communicators[index] : nullptr;
}

Wording::Wording(const JobView& view) : view_(view) {
    std::map<int, std::uint64_t> jobs;  // By first process.
    for (const RankView& rank : view.ranks)
        if (rank.status.serial != 0) jobs[rank.process - rank.rank] = rank.status.job;
    for (const RankView& rank : view.ranks) {
        by_process_[rank.process] = &rank;
        if (const auto job = jobs.find(rank.process - rank.rank); job != jobs.end())
            by_name_[{job->second, rank.rank}] = &rank;
    }
}

const RankView* Wording::find(const job::Process& process) const {
    const auto found = by_name_.find(process);
    return found == by_name_.end() ? nullptr : found->second;
}

std::string Wording::processes(const std::set<int>& numbers) const {
    std::map<int, std::set<int>> by_job;
    for (const int number : numbers) {
        const RankView& rank = *by_process_.at(number);
        by_job[number - rank.rank].insert(rank.rank);
    }
    std::vector<std::string> parts;
    for (const auto& [first, ranks] : by_job) {
        const std::string& spawned = by_process_.at(first + *ranks.begin())->spawned;
        parts.push_back(job::describe_ranks(ranks) +
                        (spawned.empty() ? "" : fmt::format(" of the spawned '{}'", printable(spawned))));
    }
    return joined(parts, " and ");
}

std::string Wording::names(const Alike& ranks) const {
    std::set<int> numbers;
    for (const RankView* rank : ranks) numbers.insert(rank->process);
    return processes(numbers);
}

std::string Wording::peers(const std::set<job::Process>& those) const {
    std::set<int> known;
    std::set<int> unknown;
    for (const job::Process& peer : those) {
        if (peer.rank == job::unspecified) return "any rank";
        const RankView* rank = find(peer);
        rank ? known.insert(rank->process) : unknown.insert(peer.rank);
    }
    if (unknown.empty()) return processes(known);
    return fmt::format("{}{}{} (ended, or of another job)", processes(known), known.empty() ? "" : " and ",
                       job::describe_ranks(unknown));
}

std::string Wording::describe_transfer(const Alike& ranks, const job::PeerOperation& need,
                                       const std::set<job::Process>& others) {
    std::string text =
        need.kind == Kind::send ? fmt::format("sends {} bytes to ", need.bytes) : "receives from ";
    text += peers(others);
    if (ranks.size() == 1 && !others.empty() && need.member != job::unspecified &&
        need.member != need.peer.rank)
        text += fmt::format(" (rank {} of the communicator)", need.member);
    text += need.tag == job::unspecified ? ", any tag" : fmt::format(", tag {}", need.tag);
    if (const job::Communicator* on = communicator_of(*ranks.front(), need))
        text += ", on " + communicator(*on);
    return text;
}

// The ranks' waits differ only in their peers.
std::string Wording::describe_wait(const Alike& ranks, std::size_t thread, bool with_peers) {
    const job::Wait& wait = ranks.front()->status.waits[thread];
    const std::vector<job::PeerOperation> transfers = transfers_of(wait);
    std::vector<std::set<job::Process>> others(transfers.size());
    std::set<job::Process> absent;
    for (const RankView* rank : with_peers ? ranks : Alike{}) {
        std::size_t index = 0;
        for (const job::PeerOperation& need : rank->status.waits[thread].needs)
            if (need.kind == Kind::participation)
                absent.insert(need.peer);
            else if (index < others.size())
                others[index++].insert(need.peer);
    }
    std::vector<std::string> clauses;
    for (std::size_t index = 0; index < std::min(transfers.size(), most_transfers); ++index)
        clauses.push_back(describe_transfer(ranks, transfers[index], others[index]));
    if (transfers.size() > most_transfers)
        clauses.push_back(fmt::format("and {} more", wait.need_count - most_transfers));
    const auto shared =
        std::find_if(wait.needs.begin(), wait.needs.end(),
                     [](const job::PeerOperation& need) { return need.kind == Kind::participation; });
    if (shared != wait.needs.end()) {
        const job::Communicator* on = communicator_of(*ranks.front(), *shared);
        clauses.push_back("waits for " + peers(absent) + (on ? " on " + communicator(*on) : ""));
    }
    return printable(wait.procedure) + (clauses.empty() ? "" : " " + joined(clauses, "; ")) + where(wait);
}

std::string Wording::doing(const Alike& ranks, bool with_peers) {
    const RankView& first = *ranks.front();
    const std::string procedure = first.procedure.empty() ? "an MPI call" : printable(first.procedure);
    std::vector<std::string> parts;
    switch (first.activity) {
        case Activity::starting: return "is not yet past MPI_Init";
        case Activity::finalized: return "is past MPI_Finalize";
        case Activity::stopped: return "is stopped by a signal or a debugger";
        case Activity::computing: return "is outside MPI, after " + procedure;
        case Activity::waiting:
            for (std::size_t thread = 0; thread < first.status.waits.size(); ++thread)
                parts.push_back(describe_wait(ranks, thread, with_peers));
            return parts.empty() ? "is in " + procedure : joined(parts, " | ");
        case Activity::calling: break;
    }
    if (!with_peers) return "calls MPI" + where(first.status.poll);
    std::set<std::string> latest;
    double calls = 0;
    for (const RankView* rank : ranks) {
        if (!rank->procedure.empty()) latest.insert(printable(rank->procedure));
        calls += static_cast<double>(rank->calls_per_second) / static_cast<double>(ranks.size());
    }
    parts.assign(latest.begin(), latest.end());
    return fmt::format("makes {} a second{}{}{}", describe_quantity(calls, " calls"),
                       parts.empty() ? "" : ", latest ", joined(parts, ", "), where(first.status.poll));
}

std::vector<Alike> Wording::group(const std::vector<const RankView*>& ranks) {
    std::vector<Alike> groups;
    std::map<std::pair<int, std::string>, std::size_t> places;
    for (const RankView* rank : ranks) {
        const auto [place, is_new] =
            places.try_emplace({rank->process - rank->rank, doing({rank}, false)}, groups.size());
        if (is_new) groups.emplace_back();
        groups[place->second].push_back(rank);
    }
    return groups;
}

std::vector<Alike> Wording::group_all() {
    std::vector<const RankView*> all;
    all.reserve(view_.ranks.size());
    for (const RankView& rank : view_.ranks) all.push_back(&rank);
    return group(all);
}

std::string describe_time(std::int64_t milliseconds) {
    const std::int64_t seconds = milliseconds / 1000;
    if (seconds < 10) return fmt::format("{:.1f} s", static_cast<double>(milliseconds) / 1000);
    if (seconds < 60) return fmt::format("{} s", seconds);
    if (seconds < 3600) return fmt::format("{} min {} s", seconds / 60, seconds % 60);
    return fmt::format("{} h {} min", seconds / 3600, seconds / 60 % 60);
}

std::string describe_quantity(double amount, std::string_view unit) {
    std::string_view prefixes = " kMGT";
    for (; amount >= 999.5 && prefixes.size() > 1; amount /= 1000) prefixes.remove_prefix(1);
    if (prefixes.front() == ' ') return fmt::format("{:.0f} {}", amount, trimmed(unit));
    return fmt::format("{:.{}f} {}{}", amount, amount < 9.95 ? 1 : 0, prefixes.front(), unit);
}

}  // namespace hawser::launcher
