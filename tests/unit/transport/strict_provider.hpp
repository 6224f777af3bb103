// A libfabric provider in memory, which fails the running test if a rule is broken. It wants FI_CONTEXT2 and
// overwrites it; takes only small messages, and few at a time; carries them out late and in any order; and
// has no wait object. Under each of its names it has further rules:
//
//   strict  Every buffer is registered under a key of the caller's, and bound to its endpoint.
//   cxi     As Slingshot's: a peer names registered memory by offset, and regions are bound to an endpoint
//   and
//           closed before it. Receives take many messages each, and the provider sizes the completion queue.
//   efa     As EFA's: every buffer is registered, and a table of addresses serves one endpoint. A
//   multi-receive
//           buffer is released by an event of its own.
#pragma once

#include <climits>

#include "transport/ofi/library.hpp"

namespace hawser::testing {

transport::ofi::Library strict_library();

struct StrictFaults {
    int registrations_left = INT_MAX;
    int registrations_refused = 0;
    int sends_to_lose = 0;  // They complete as if they had arrived.
    int sends_to_fail = 0;
    int accesses_to_fail = 0;
    bool holds_accesses = false;  // They stay posted.
    bool swallows_sends = false;  // They neither arrive nor complete.
    bool refuses_sends = false;   // With FI_EAGAIN.
    bool queues_broken = false;
    int injections = 0;  // How many there have been.
};
StrictFaults& strict_faults();

}  // namespace hawser::testing
