// Notices a job that is probably stuck, where no deadlock can be proved: for `stuck_seconds` nothing has
// arrived at any rank, and each only polls, or waits while its other threads are idle.
#pragma once

#include <map>

#include "launcher/diagnosis/status_collector.hpp"

namespace hawser::launcher {

class SilenceWatch {
public:
    // It hears of each silence once, with the view in detail. A `limit` of zero is for never.
    SilenceWatch(Duration limit, StatusCollector& status_collector, StatusCollector::Reader on_silence)
        : interval_(limit / surveys_in_limit),
          status_collector_(status_collector),
          on_silence_(std::move(on_silence)) {}

    void watch(Poller& poller);

private:
    static constexpr int surveys_in_limit = 6;

    void take(const JobView& view);
    bool has_been_silent(const RankView& rank) const;

    Duration interval_;
    StatusCollector& status_collector_;
    StatusCollector::Reader on_silence_;
    std::map<int, job::RankStatus::Effort> earlier_;  // By process.
    int silent_intervals_ = 0;
    bool surveying_ = false;
    SteadyClock::time_point next_survey_ = SteadyClock::now() + interval_;
};

}  // namespace hawser::launcher
