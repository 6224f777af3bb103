// Compares the members' collective calls. Each tells the communicator's leader, which is the lower of its
// groups' first members, and the leader answers when all have.
#pragma once

#include <map>

#include "api/check/work.hpp"

namespace hawser::api::checking {

class Collectives {
public:
    explicit Collectives(Shared& shared) : shared_(shared) {}

    // Before the call does anything, so that a mismatch is reported before it can end the job.
    void arrive(Work& work, CollectiveNote::Terms terms, bool blocking);
    void hold(Work& work);
    // The program has seen the operation end.
    void leave(const Work& work);

    void on_note(CollectiveNote& note);
    // Reports the calls that only some members made.
    void finish();

private:
    using Round = std::vector<CollectiveNote>;

    void compare_terms(const CollectiveNote& one, const CollectiveNote& other);
    void compare_data(Round& round);
    void compare_data(const CollectiveNote& giver, const CollectiveNote& taker);
    void add_missing(const Work& work, p2p::Awaited& awaited) const;

    Shared& shared_;
    std::map<std::pair<ContextId, std::uint64_t>, Round> rounds_;  // By communicator and call.
};

}  // namespace hawser::api::checking
