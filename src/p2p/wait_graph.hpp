// Who waits for whom, as stalled ranks have reported it.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "p2p/awaited.hpp"

namespace hawser::p2p {

// Numbers a rank's stalls. Within one, its program does nothing and its needs stay the same.
using Stall = std::uint64_t;

struct WaitReport {
    // The helper was in that stall when everything that it had sent to the reporter had arrived.
    struct Edge {
        PeerId helper;
        Want want;
        Stall stall;
    };
    using Need = std::vector<Edge>;

    Stall stall = 0;
    std::vector<Need> needs;
};

using WaitGraph = std::map<PeerId, WaitReport>;

// The ranks that `rank` waits for, directly or not, and that can never go on: each has a need that
// only others of them can meet. Only such needs are kept. Empty unless `rank` is one of them.
//
// Reports may be of any age. The first of these ranks to leave its stall would need something that
// a helper sent after the edge was seen, and so after the helper had left its own.
WaitGraph deadlock_of(PeerId rank, WaitGraph graph);

}  // namespace hawser::p2p
