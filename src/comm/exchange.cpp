#include "comm/exchange.hpp"

namespace hawser::comm {

Error exchange_error(const p2p::Outcome& outcome) {
    if (outcome.fault == Fault::peer_failed)
        return {outcome.fault, "a member of the communicator has died or cannot be reached"};
    if (outcome.fault == Fault::revoked) return {outcome.fault, "the communicator has been revoked"};
    if (outcome.fault == Fault::truncated || outcome.fault == Fault::mismatch)
        return {Fault::mismatch, "another member of the communicator is in a different collective call"};
    return {outcome.fault, "the exchange between the members failed"};
}

Result<> run(coll::Collective exchange) {
    const p2p::Outcome& outcome = exchange.run();
    if (outcome.fault != Fault::none) return exchange_error(outcome);
    return {};
}

}  // namespace hawser::comm
