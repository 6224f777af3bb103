#include "launcher/watcher/watching_agent.hpp"

#include <csignal>
#include <set>

#include "launcher/agent/rank_server.hpp"
#include "launcher/environment.hpp"

namespace hawser::launcher {
namespace {

class WatchingAgent {
public:
    WatchingAgent(ChannelToCoordinator& coordinator, const Launch& launch)
        : coordinator_(coordinator), monitor_(coordinator), server_(coordinator, launch, monitor_) {
        for (const int rank : server_.ranks()) {
            running_.insert(rank);
            monitor_.note_start(launch.node, rank, 0, [this, rank](const job::Question& question) {
                server_.pass_on(rank, question);
            });
        }
    }

    void run() {
        if (const Result<> listening = server_.listen(); !listening)
            return coordinator_.send(Failure{1, listening.error().message});
        coordinator_.send(Started{});
        while (!running_.empty() && !coordinator_.ended()) {
            Poller poller;
            poller.watch(coordinator_.descriptor(), coordinator_.events(), [this] { obey_coordinator(); });
            server_.watch(poller);
            monitor_.watch(poller);
            poller.wait();
            std::erase_if(running_, [this](int rank) { return see_off(rank); });
        }
    }

private:
    // True if it has left.
    bool see_off(int rank) {
        if (server_.process_in_mpi(rank) != 0 || (server_.rounds_of(rank) == 0 && !closed_)) return false;
        monitor_.note_exit(rank);
        coordinator_.send(RankEvent{rank, Exited{}});
        return true;
    }

    void obey_coordinator() {
        coordinator_.flush();
        while (const auto order = coordinator_.receive()) {
            closed_ |= std::holds_alternative<Close>(*order);
            if (const auto* survey = std::get_if<Survey>(&*order)) monitor_.survey(survey->question);
            if (const auto* query = std::get_if<ClockQuery>(&*order))
                coordinator_.send(
                    RankEvent{*running_.begin(), ClockReading{query->asked, SystemClock().now().count()}});
            if (const auto* end = std::get_if<End>(&*order))
                for (const int rank : running_)
                    if (const pid_t process = server_.process_in_mpi(rank); process > 0)
                        kill(process, end->signal);
        }
    }

    ChannelToCoordinator& coordinator_;
    Monitor monitor_;
    RankServer server_;
    std::set<int> running_;
    bool closed_ = false;
};

}  // namespace

void run_watching_agent(ChannelToCoordinator coordinator) {
    raise_descriptor_limit();
    if (const auto launch = coordinator.expect<Launch>()) WatchingAgent(coordinator, *launch).run();
    coordinator.send(Done{});
    coordinator.finish_sending();
}

}  // namespace hawser::launcher
