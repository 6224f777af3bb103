// The simulated network as a whole. Each plane is a switch, to which every rank has one module.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "connection.hpp"
#include "timeline.hpp"

namespace hawser::simulator {

using namespace std::chrono_literals;

struct Plane {
    Duration latency = 10us;
    Duration jitter{};  // The most that is added to one packet's latency.
    std::int64_t bytes_per_microsecond = 1000;
    std::size_t window = 256 << 10;  // How much a sender can get ahead of the process that reads.
    std::size_t busy_odds = 0;       // One send in this many is busy for no reason. 0 is none.
    Duration patience = 1s;          // How long a sender goes unanswered before its rail fails.
    int latency_rank = 10;
    bool last_resort = false;
};

class Fabric {
public:
    Fabric(Timeline& timeline, Random& random, std::vector<Plane> planes)
        : timeline_(timeline), random_(random), planes_(std::move(planes)) {}

    Timeline& timeline() { return timeline_; }
    Random& random() { return random_; }
    const std::vector<Plane>& planes() const { return planes_; }

    // Ranks that nobody dials need not exist.
    void attach(Module& module, int rank, int plane) {
        modules_.resize(std::max(modules_.size(), (rank + 1) * planes_.size()));
        modules_[rank * planes_.size() + plane] = &module;
    }
    Module& module(int rank, int plane) { return *modules_[rank * planes_.size() + plane]; }

    // Starts a handshake, and returns the dialler's end.
    End& connect(Module& from, int to);
    // Those in their handshake or in use.
    std::vector<End*> living_ends();
    int connections_made() const { return static_cast<int>(ends_.size() / 2); }

    // A black hole in one direction. They nest, so each needs its own mend().
    void cut(int plane, int from, int to);
    void mend(int plane, int from, int to);
    bool passes(const Module& from, const Module& to) const;
    // Lets every connection see that a path has changed.
    void review();

    // Called as each packet is sent, so that a fault can strike at an exact point of the traffic.
    FunctionRef<void(End&)> on_send;

private:
    Timeline& timeline_;
    Random& random_;
    std::vector<Plane> planes_;
    std::vector<Module*> modules_;
    std::deque<End> ends_;  // Kept once closed, so that a late call on one is caught.
    std::map<std::tuple<int, int, int>, int> cuts_;
};

}  // namespace hawser::simulator
