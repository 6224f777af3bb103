// Which ranks' passive one-sided accesses are known to be over, as a vector clock.
//
// A rank's tick counts the times that it has completed such accesses. Messages and collectives carry what
// their senders know of all ticks. An access that was made at tick N is over for whoever knows of a later
// tick.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace hawser::api::checking {

struct Order {
    struct Tick {
        int rank = 0;
        std::uint64_t count = 0;
    };

    std::uint64_t of(int rank) const {
        const auto found = std::ranges::lower_bound(ticks, rank, {}, &Tick::rank);
        return found != ticks.end() && found->rank == rank ? found->count : 0;
    }
    void raise(const Tick& tick) {
        const auto found = std::ranges::lower_bound(ticks, tick.rank, {}, &Tick::rank);
        if (found != ticks.end() && found->rank == tick.rank)
            found->count = std::max(found->count, tick.count);
        else
            ticks.insert(found, tick);
    }
    void learn(const Order& other) {
        for (const Tick& tick : other.ticks) raise(tick);
        incomplete |= other.incomplete;
    }

    std::vector<Tick> ticks;  // By rank. A job without passive epochs has none.
    // The rank may know more than this, by a way that carries no ticks: a lock, a flag in a window, or
    // another job. No race is claimed for it then, until a collective call of the whole job has told it
    // everything.
    bool incomplete = false;
};

}  // namespace hawser::api::checking
