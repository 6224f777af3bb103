// Sees a rank's traffic and waits, for a profile. Without one, the hot paths do nothing for it.
#pragma once

#include <cstddef>

#include "base/function_ref.hpp"
#include "group/team.hpp"
#include "p2p/awaited.hpp"

namespace hawser::p2p {

class Observer {
public:
    virtual ~Observer() = default;

    virtual void on_send(const Address& address, std::size_t bytes) = 0;
    // A collective gave a peer data with no message: through shared memory, or by a direct write.
    virtual void on_share(PeerId peer, std::size_t bytes) = 0;
    // Takes the place of Progress::wait_patiently(), which it must call.
    virtual void wait(FunctionRef<bool()> done, FunctionRef<void(Awaited&)> describe) = 0;
};

}  // namespace hawser::p2p
