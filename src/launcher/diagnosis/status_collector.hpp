// Asks every agent what its ranks are doing, one survey at a time.
#pragma once

#include <functional>

#include "launcher/coordinator/jobs.hpp"

namespace hawser::launcher {

class StatusCollector {
public:
    using Reader = std::function<void(const JobView&)>;

    StatusCollector(Jobs& jobs, Branches& hosts) : jobs_(jobs), hosts_(hosts) {}

    // Every answer that `read` gets was made after this call.
    void ask(bool in_detail, Reader read) { requests_.push_back({in_detail, std::move(read)}); }
    // Tells the ranks to end what their checkers hold.
    void release_holds() {
        requests_.push_back({false, [](const JobView&) {}, true});
    }
    void hear(const Surveyed& news);
    void watch(Poller& poller);

private:
    struct Request {
        bool in_detail;
        Reader read;
        bool releases = false;
    };

    void begin();
    void conclude();

    Jobs& jobs_;
    Branches& hosts_;
    SteadyClock::time_point started_ = SteadyClock::now();
    std::vector<Request> requests_;
    std::vector<Request> served_;  // By the survey under way.
    std::uint64_t serial_ = 0;
    SteadyClock::time_point due_;
    std::vector<RankView> ranks_;
};

}  // namespace hawser::launcher
