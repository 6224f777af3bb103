#include "launcher/diagnosis/status_collector.hpp"

#include <algorithm>

namespace hawser::launcher {
namespace {

// An agent may first have to read the symbols of a large program.
constexpr auto wait_for_survey = std::chrono::seconds(3);

}  // namespace

void StatusCollector::watch(Poller& poller) {
    if (served_.empty() && !requests_.empty()) begin();
    if (served_.empty()) return;
    const bool complete = std::ssize(ranks_) >= jobs_.running();
    poller.at(complete ? SteadyClock::time_point{} : due_, [this] { conclude(); });
}

void StatusCollector::begin() {
    served_ = std::exchange(requests_, {});
    ranks_.clear();
    due_ = SteadyClock::now() + wait_for_survey;
    hosts_.send(Survey{{++serial_, std::ranges::any_of(served_, &Request::in_detail),
                        std::ranges::any_of(served_, &Request::releases)}});
}

void StatusCollector::hear(const Surveyed& news) {
    if (news.serial != serial_ || served_.empty()) return;
    for (RankView view : news.ranks) {
        const Job* job = jobs_.of(view.process);
        if (!job) continue;
        const Launch& launch = job->launch;
        view.rank = view.process - launch.first;
        const auto [node, application] = launch.ranks[view.rank];
        view.host = launch.names[node];
        if (launch.spawned()) view.spawned = launch.applications[application].command.front();
        ranks_.push_back(std::move(view));
    }
}

void StatusCollector::conclude() {
    std::sort(ranks_.begin(), ranks_.end(),
              [](auto& one, auto& other) { return one.process < other.process; });
    const JobView view{jobs_.first().launch.applications.front().command,
                       std::chrono::floor<std::chrono::milliseconds>(SteadyClock::now() - started_).count(),
                       jobs_.running(), std::exchange(ranks_, {}), hosts_.reach()};
    for (const Request& request : std::exchange(served_, {})) request.read(view);
}

}  // namespace hawser::launcher
