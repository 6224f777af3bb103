#include "launcher/coordinator/verdict.hpp"

#include <fmt/format.h>

#include "job/report.hpp"
#include "launcher/signals.hpp"

namespace hawser::launcher {
namespace {

constexpr int signal_status = 128;

}  // namespace

std::string Verdict::name(int rank) const {
    const auto [node, application] = launch_.ranks[rank];
    std::string text = fmt::format("rank {}", rank);
    if (launch_.spawned())
        text += fmt::format(" of the spawned '{}'", launch_.applications[application].command.front());
    return launch_.names.size() == 1 ? text : fmt::format("{} on {}", text, launch_.names[node]);
}

Failure Verdict::unfinished_exit(int rank) const {
    return {1, name(rank) + " exited without calling MPI_Finalize"};
}

void Verdict::record(Failure failure) {
    if (!first_) first_ = std::move(failure);
}

void Verdict::fail(Failure failure) {
    record(std::move(failure));
    doomed_ = true;
}

Failure Verdict::unless_interrupted(Failure failure) const {
    if (interruption_ == 0) return failure;
    return {signal_status + interruption_, "the job was ended by " + describe_signal(interruption_)};
}

void Verdict::joined(int rank) {
    ranks_[rank].unfinished = true;
    ++ranks_[rank].rounds;
}

void Verdict::began(int rank, bool has_world) {
    const int rounds = ranks_[rank].rounds;
    if (!has_world) session_rounds_ = std::max(session_rounds_, rounds);
    if (!has_world || rounds <= world_rounds_) return;
    world_rounds_ = rounds;
    most_joined_ = rank;
    check_for_absentee();
}

std::vector<Absent> Verdict::take_absences() {
    std::vector<Absent> absences;
    for (; !doomed_ && !exited_.empty() && exited_.begin()->first < session_rounds_;
         exited_.erase(exited_.begin()))
        absences.push_back({launch_.first, exited_.begin()->second, exited_.begin()->first});
    return absences;
}

void Verdict::finished(int rank) {
    ranks_[rank].unfinished = false;
    any_finished_ = true;
}

void Verdict::aborted(int rank, const job::Abort& abort) {
    fail({job::abort_exit_status(abort.status), fmt::format("{} {}", name(rank), abort.reason)});
}

void Verdict::disconnected(int rank) {
    if (outlives_deaths()) return;
    // Its exit status decides. A second program that wants the same rank cannot have it.
    if (!launch_.exit_policy.needs_finalize && !std::exchange(ranks_[rank].excused, true)) return;
    if (!first_) suspect_ = rank;
    Failure failure = unless_interrupted(unfinished_exit(rank));
    failure.text += ranks_[rank].backtrace;
    fail(std::move(failure));
}

void Verdict::stop_waiting() { suspect_.reset(); }

std::optional<Failure> Verdict::failure_in(int rank, const Exited& how) const {
    const bool unfinished = ranks_[rank].unfinished;
    if (how.signal != 0)
        return unless_interrupted({signal_status + how.signal, fmt::format("{} was killed by {}", name(rank),
                                                                           describe_signal(how.signal))});
    if (how.code != 0 && launch_.exit_policy.heeds_exit_codes)
        return Failure{how.code, fmt::format("{} exited with status {}{}", name(rank), how.code,
                                             unfinished ? " before MPI_Finalize" : "")};
    if (unfinished && launch_.exit_policy.needs_finalize) return unless_interrupted(unfinished_exit(rank));
    return std::nullopt;
}

std::optional<std::string> Verdict::exited(int rank, const Exited& how) {
    if (suspect_ == rank) {
        suspect_.reset();
        first_.reset();
    }
    Rank& state = ranks_[rank];
    const std::optional<Failure> failure = failure_in(rank, how);
    state.excused = state.unfinished && !failure;
    if (failure && state.unfinished && outlives_deaths()) {
        if (!first_death_ && !launch_.spawned())
            first_death_ = Failure{failure->status, "no rank lived to call MPI_Finalize"};
        return failure->text + "; the job goes on" + state.backtrace;
    }
    if (failure) record({failure->status, failure->text + state.backtrace});
    // Nobody waits for a rank that has finalised, so the others may say their last words.
    // Nor, in a job that goes on after deaths, for one that never joined: unless others have.
    if (failure && (state.unfinished || (state.rounds == 0 && !outlives_deaths()))) doomed_ = true;
    exited_.emplace(state.rounds, rank);
    if (!least_joined_ || state.rounds < ranks_[*least_joined_].rounds) least_joined_ = rank;
    check_for_absentee();
    return std::nullopt;
}

// Those who have called MPI_Init would wait for ever for a rank that has left without doing so.
void Verdict::check_for_absentee() {
    if (!least_joined_ || ranks_[*least_joined_].rounds >= world_rounds_) return;
    fail(unless_interrupted(
        {1,
         fmt::format("{} exited without calling MPI_Init{}, which rank {} has called", name(*least_joined_),
                     ranks_[*least_joined_].rounds > 0 ? " again" : "", most_joined_)}));
}

}  // namespace hawser::launcher
