// What the ways of making a communicator share.
#pragma once

#include <vector>

#include "base/result.hpp"
#include "comm/communicator.hpp"

namespace hawser::comm {

// Why an exchange between the members ended with a fault.
Error exchange_error(const p2p::Outcome& outcome);

// Runs one exchange to its end.
Result<> run(coll::Collective exchange);

template <typename Record>
struct Gathered {
    std::vector<Record> local;
    std::vector<Record> remote;  // Empty for an intracommunicator.
};

template <typename Record>
coll::Collective plan_gathering(Communicator& parent, const Record& mine, Gathered<Record>& all) {
    all.local.resize(parent.local().size());
    all.remote.resize(parent.inter() ? parent.peers().size() : 0);
    return parent.collectives().allgather_both(&mine, all.local.data(), all.remote.data(), sizeof mine);
}

}  // namespace hawser::comm
