// How the ranks of a job take leave of each other, in a context that no program can revoke.
#pragma once

#include <vector>

#include "coll/collectives.hpp"
#include "p2p/contexts.hpp"

namespace hawser::comm {

class Parting {
public:
    // Every rank makes it at the same place in its order of contexts.
    Parting(coll::Scheduler& scheduler, int job_size, int rank);

    // Both wait for every rank that is alive.
    void barrier();
    // Unless it is true, nothing may be sent afterwards.
    bool anyone_stays(bool stays);

private:
    std::vector<char> ask_survivors(char vote);

    p2p::Context context_;
    Team job_;
    coll::Collectives collectives_;
};

}  // namespace hawser::comm
