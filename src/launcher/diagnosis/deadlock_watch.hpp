// Proves that a job can never go on, with two surveys, the second begun after the first has ended.
//
// If every rank is stuck in both and has made no move in between, there was a moment between them at
// which all were stuck. Nothing was on its way then: a network's frames had been acknowledged, and
// a frame in shared memory would have been a move before the second answer.
#pragma once

#include <functional>
#include <map>

#include "launcher/diagnosis/status_collector.hpp"

namespace hawser::launcher {

class DeadlockWatch {
public:
    // It hears of each deadlock once.
    DeadlockWatch(Jobs& jobs, StatusCollector& status_collector, StatusCollector::Reader on_deadlock)
        : jobs_(jobs), status_collector_(status_collector), on_deadlock_(std::move(on_deadlock)) {}

    void hear(const Stalled& news);
    // The deadlock that was told of is being broken, and the ranks may be in the next before anyone looks.
    void rearm() { told_ = false; }
    void watch(Poller& poller);

private:
    using Moves = std::map<int, std::uint64_t>;  // By process.

    void take_first(const JobView& view);
    void take_second(const JobView& view);

    Jobs& jobs_;
    StatusCollector& status_collector_;
    StatusCollector::Reader on_deadlock_;
    std::map<int, int> stalled_by_node_;
    int stalled_ = 0;
    bool surveying_ = false;
    bool told_ = false;
    Moves first_;  // Empty unless the second survey is next.
    SteadyClock::time_point next_survey_;
};

}  // namespace hawser::launcher
