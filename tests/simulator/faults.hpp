// Random faults, aimed at traffic that is under way. Together they never outlast the grace period.
#pragma once

#include <map>
#include <string_view>

#include "cluster.hpp"

namespace hawser::simulator {

// How often each thing has happened, to show that the seeds reach it.
using Tally = std::map<std::string_view, std::uint64_t>;

class Faults {
public:
    static constexpr int most_strikes = 10;
    static constexpr Duration longest_outage = 5s;
    // Leaves each outage as long again for its discovery and for the next dial.
    static constexpr Duration grace_needed = 2 * most_strikes * longest_outage;

    // Some strike at a packet, and the others at a time within `span`.
    Faults(Cluster& cluster, Random& random, Tally& tally, Duration span);

    bool any() const { return strikes_ != 0; }

private:
    // Another fault, for the connection that takes over between two ranks.
    struct Sequel {
        End* struck;
        int packets_to_go;
    };

    void on_send(End& end);
    void strike_any();
    void strike(End& end);
    void black_hole(int plane, int from, int to, std::optional<Duration> time);
    void take_down(Module& module, std::optional<Duration> time);

    Cluster& cluster_;
    Fabric& fabric_;
    Random& random_;
    Tally& tally_;
    int spared_plane_;  // No fault on it is for good.
    std::size_t packet_odds_;
    std::vector<Sequel> sequels_;
    int strikes_ = 0;
    int allowed_;
};

}  // namespace hawser::simulator
