#include "launcher/diagnosis/silence_watch.hpp"

#include <algorithm>

namespace hawser::launcher {
namespace {

// A rank that uses its core and polls less often than this has work of its own between the polls.
constexpr std::uint64_t polls_per_second_without_work = 10'000;
constexpr int idle_share = 10;  // A process is idle if it runs for less than this part of the time.

}  // namespace

void SilenceWatch::watch(Poller& poller) {
    if (interval_ == Duration{} || surveying_) return;
    poller.at(next_survey_, [this] {
        surveying_ = true;
        status_collector_.ask(silent_intervals_ + 1 == surveys_in_limit,
                              [this](const JobView& view) { take(view); });
    });
}

bool SilenceWatch::has_been_silent(const RankView& rank) const {
    if (rank.activity == Activity::finalized) return true;
    const auto earlier = earlier_.find(rank.process);
    const job::RankStatus& status = rank.status;
    if (status.serial == 0 || earlier == earlier_.end() || earlier->second.events != status.effort.events)
        return false;
    const bool idle =
        Duration(status.effort.cpu_nanoseconds - earlier->second.cpu_nanoseconds) < interval_ / idle_share;
    if (!status.poll.procedure.empty()) return idle || rank.calls_per_second >= polls_per_second_without_work;
    return idle &&
           std::ranges::any_of(status.waits, [](const job::Wait& wait) { return wait.need_count != 0; });
}

void SilenceWatch::take(const JobView& view) {
    surveying_ = false;
    next_survey_ = SteadyClock::now() + interval_;
    const auto all = [&](auto&& holds) { return std::ranges::all_of(view.ranks, holds); };
    // Where every rank is stuck for certain, that is a deadlock, which has a report of its own.
    const bool silent = std::ssize(view.ranks) == view.running &&
                        all([&](const RankView& rank) { return has_been_silent(rank); }) &&
                        !all([](const RankView& rank) { return rank.status.stuck; }) &&
                        !all([](const RankView& rank) { return rank.activity == Activity::finalized; });
    earlier_.clear();
    for (const RankView& rank : view.ranks)
        if (rank.status.serial != 0) earlier_[rank.process] = rank.status.effort;
    silent_intervals_ = silent ? silent_intervals_ + 1 : 0;
    if (silent_intervals_ == surveys_in_limit) on_silence_(view);
}

}  // namespace hawser::launcher
