#pragma once

#include "base/list.hpp"

namespace hawser::route {

class Channel;

// clang-format off
enum class [[nodiscard]] Posting {
    done,
    partly,  // Some was sent, and the rest waits.
    busy,
};
// clang-format on

// Work that puts frames on a channel, and waits its turn there while the channel is busy.
class Outgoing : public Link<Outgoing> {
public:
    // Sends as much as it can, carrying on from where it last stopped.
    virtual Posting issue(Channel& channel) = 0;
    // Exactly one of these follows, once the work has left its queue.
    virtual void issued() = 0;
    virtual void abandon() = 0;  // The peer has failed.

protected:
    ~Outgoing() = default;
};

}  // namespace hawser::route
