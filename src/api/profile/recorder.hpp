// What the frame of every call tells a profile. All run under the lock.
#pragma once

#include "api/core/call.hpp"

namespace hawser::api {

class Recorder {
public:
    virtual ~Recorder() = default;

    virtual void begin(const Call& call) = 0;
    virtual void begin(const Call& call, Poll poll) = 0;
    virtual void end(const Call& call) noexcept = 0;
};

}  // namespace hawser::api
