// How the members of a communicator let go of each other, whether each frees it, disconnects it, or
// keeps it until MPI_Finalize. After a first barrier every message has been offered and every receive
// posted; a second keeps the senders alive until those that matched have been delivered.
#pragma once

#include <array>
#include <list>

#include "base/progress.hpp"
#include "comm/communicator.hpp"

namespace hawser::spawn {

// Runs in the background, and keeps the communicator until it is destroyed.
class Farewell final : private Task {
public:
    explicit Farewell(Ref<comm::Communicator> communicator);

    bool done() const { return stage_ == Stage::done; }
    // Returns the outcome of the first barrier that failed, or else of the last.
    const p2p::Outcome& wait();

private:
    enum class Stage : std::uint8_t { first, starting, second, done };

    bool run() override;
    void look_again();
    void on_barrier_done(p2p::Request&) { look_again(); }

    Ref<comm::Communicator> communicator_;
    std::array<coll::Collective, 2> barriers_;
    Timer timer_;
    Stage stage_ = Stage::first;
};

// Those that nobody is waiting for yet.
class Farewells {
public:
    void begin(Ref<comm::Communicator> communicator);
    void finish();

private:
    std::list<Farewell> under_way_;
};

// Whether it has a member of another job than this process's.
bool spans_jobs(const comm::Communicator& communicator, const PeerTable& peers);

}  // namespace hawser::spawn
