// A libfabric provider in memory that demands all that Slingshot's, EFA's and Omni-Path's may, and fails
// the running test if a rule is broken. It wants FI_CONTEXT2 and overwrites it; wants buffers registered
// under distinct keys, and bound to their endpoint; takes only small messages, and few at a time; delivers
// them late and in any order; and has no wait object.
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
    bool swallows_sends = false;  // They neither arrive nor complete.
    bool refuses_sends = false;   // With FI_EAGAIN.
    bool queues_broken = false;
};
StrictFaults& strict_faults();

}  // namespace hawser::testing
