// Looks for the rails that a link lacks, says what is in the way, and fails the link if it has none for too
// long.
#pragma once

#include "base/timers.hpp"
#include "route/link/wire.hpp"

namespace hawser::route::link {

class Dialler {
public:
    // The side that was called leaves the first try at the other modules to the caller.
    static constexpr Duration callee_delay = std::chrono::milliseconds(50);

    Dialler(PeerLink& link, LinkContext& context);

    // Dials on every module that has no rail, if the link is in use.
    void search(Duration delay = {});
    // Large moves are a reason to look again, now and then, for rails that have never worked.
    void search_for_more();
    // Gives up the attempts under way.
    void hang_up();

    void on_rail(transport::Network& network);
    void on_dropped();
    void on_failure(const RailState& state);
    void on_heard() { stranded_for_ = {}; }
    void on_module_restored(const transport::Network& network);
    void on_module_added();
    void explain_slow_path();

    // Whether the module, by its place among the networks, has reached the peer and is wanted again.
    bool misses(std::size_t module) const;
    // What each module said when there was last no rail.
    const std::string& obstacles() const { return obstacles_; }

private:
    // How one module has fared with this peer.
    struct History {
        bool has_worked = false;
        bool held = false;
        int setbacks = 0;  // Rails in a row that failed young, or paths that were found narrow.
        Duration last_setback{};
        bool said_narrow = false;
        std::string obstacle;  // What a fast module said when it was last dialled.
    };

    // What one round of dialling has found.
    struct Round {
        std::string reasons;
        bool dialling = false;
        bool connecting = false;
        bool held = false;
        bool refused = false;
    };

    History& history_of(const transport::Network& network);
    bool searched_long() const;
    void reconnect();
    void dial(std::size_t module, Round& round);
    void avoid_narrow_path(std::size_t module, const std::string& reason);
    void count_time_without_rail(const Round& round);

    PeerLink& link_;
    LinkContext& context_;
    std::vector<History> histories_;
    Duration search_began_{};
    int rounds_ = 0;  // Since then.
    Duration counted_until_{};
    std::string obstacles_;
    Duration stranded_for_{};  // Time without a rail since the peer was last heard.
    bool said_silent_ = false;
    Timer reconnect_timer_;
};

}  // namespace hawser::route::link
