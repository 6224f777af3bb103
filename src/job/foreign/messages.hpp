// What a rank and its host's node leader say to each other. The handshake is that of job/protocol.hpp.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "job/protocol.hpp"

namespace hawser::job::foreign {

// It follows the Welcome, whose placement is blank. The socket of the host's Alarm is attached.
struct AlarmSocket {
    int node_leader = 0;  // Its rank.
};

// One rank's share of an allgather.
struct Part {
    int rank = 0;
    std::string bytes;
};

// The parts of one host's ranks, ascending. It answers a Part, once all of them have sent one.
struct Parts {
    std::vector<Part> list;
};

// Every host's parts, in the order of their first ranks. One rank sends it, for the node leader to pass on.
struct AllParts {
    std::vector<Parts> by_host;
};

// The same for business cards, which the node leader keeps. It passes on an empty AllParts, and from then on
// answers a CardQuery with that rank's Part.
struct AllCards {
    std::vector<Part> list;
};

// Challenge, Welcome and Hello come first, as in the Greeting channels of job/rank_listener.hpp.
using ToNodeLeader = std::variant<Hello, Part, AllParts, Notify, Abort, Finish, AllCards, CardQuery>;
using FromNodeLeader = std::variant<Challenge, Welcome, AlarmSocket, Parts, AllParts, Part>;

}  // namespace hawser::job::foreign
