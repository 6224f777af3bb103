// The events of this layer and of the collectives. observe/observer.hpp adds those of the layers above.
#pragma once

#include <cstddef>

#include "p2p/awaited.hpp"

namespace hawser::p2p {

class Message;

class Observer {
public:
    using Condition = FunctionRef<bool()>;
    using Description = FunctionRef<void(Awaited&)>;

    virtual ~Observer() = default;

    virtual void on_send(const Address& /*address*/, std::size_t /*bytes*/) {}
    // A message has come before its receive. These three events come from handlers, and must not wait.
    virtual void on_unexpected(const Message& /*message*/) {}
    // A receive has got its message, which is `kept` if that came first. No byte has been copied yet.
    virtual void on_match(PeerId /*peer*/, const ReceiveRequest& /*receive*/, const Message* /*kept*/) {}
    // Its sender has cancelled a message that was unexpected.
    virtual void on_withdrawn(const Message& /*message*/) {}
    // A collective gave a peer data with no message: through shared memory, or by a direct write.
    virtual void on_share(PeerId /*peer*/, std::size_t /*bytes*/) {}
    // A wait has outlasted its first spin. This must call `wait` once, with `done` or with a condition that
    // gives the same answers. Whichever thread polls will run that condition after every poll.
    virtual void on_wait(Condition done, Description /*describe*/, FunctionRef<void(Condition)> wait) {
        wait(done);
    }
};

}  // namespace hawser::p2p
