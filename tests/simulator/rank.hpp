// One simulated process: a real engine, its stand-in for a launcher, and when it gets to run.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "coll/collectives.hpp"
#include "engine/engine.hpp"
#include "module.hpp"

namespace hawser::route {
class Links;
}

namespace hawser::simulator {

namespace rdma {
class Hardware;
class Ports;
}  // namespace rdma

// Thrown in place of ending the job.
struct Aborted {
    int status;
    std::string reason;
};

class Rank final : private job::Job {
public:
    static constexpr int team_count = 2;

    Rank(Fabric& fabric, job::Placement placement, const Settings& settings, rdma::Hardware* adapters);
    ~Rank() override;

    int number() const { return placement_.rank; }
    Engine& engine() { return engine_; }
    // All of the ranks, each time in another context.
    const Team& team(int index) const { return teams_[index]; }
    coll::Collectives& collectives() { return *collectives_; }
    transport::Network& first_network();
    const std::vector<Notice>& notices() const { return notices_; }

    // From now on it must ask its launcher before it dials a peer, and the answer takes that long.
    void fetch_cards(Duration delay);
    std::size_t cards_fetched() const { return cards_.size(); }

    // Runs a step of the rank's program. Steps keep their order through a stop.
    void act(Duration delay, Timeline::Event step);
    // It does not poll for this long, as under a debugger. Its host still answers.
    void stop_for(Duration time);
    // It polls soon. Like a rank that sleeps, it does so only for an event or a timer.
    void wake();

    // Goes through the stages of MPI_Finalize, and then the process is gone.
    void finalise();
    bool exited() const { return stage_ == Stage::exited; }

private:
    enum class Stage { running, settling, meeting, closing, exited };

    const job::Placement& placement() const override { return placement_; }
    const job::Token& secret() const override { return secret_; }
    Result<> publish_card(std::string_view) override { return {}; }
    std::optional<job::PeerCard> ask_for_card(int) override { return std::nullopt; }
    int shared_memory() const override { return -1; }
    std::vector<int> descriptors() const override { return {}; }
    job::News collect_news() override { return {}; }
    Result<> ask(const job::LauncherRpc&) override { return Error{Fault::invalid, "there is no launcher"}; }
    void notify(const Notice& notice) override;
    [[noreturn]] void abort(int status, std::string_view reason) override;
    void finish(const Counters&) override {}

    void add_transports(Fabric& fabric, rdma::Hardware* adapters);
    std::string host_of(PeerId peer) const;
    bool fetch_card(PeerId peer);
    void run();
    bool leave_further();

    Timeline& timeline_;
    job::Placement placement_;
    job::Token secret_{};
    std::vector<Notice> notices_;
    Lock lock_;
    Engine engine_;
    std::unique_ptr<rdma::Ports> ports_;
    std::deque<Module> modules_;
    route::Links* links_ = nullptr;
    std::vector<p2p::Context> contexts_;
    std::vector<Team> teams_;
    std::optional<coll::Collectives> collectives_;
    coll::Collective last_barrier_;
    Duration card_delay_{};
    std::map<PeerId, bool> cards_;  // Whether each has come.
    Stage stage_ = Stage::running;

    std::vector<Timeline::Event> steps_;
    Duration stopped_until_{};
    bool waking_ = false;
    std::optional<Duration> alarm_;
};

}  // namespace hawser::simulator
