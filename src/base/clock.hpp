#pragma once

#include <chrono>

namespace hawser {

using Duration = std::chrono::nanoseconds;

// Handed to the engine, so that a test can supply time of its own.
class Clock {
public:
    virtual ~Clock() = default;
    virtual Duration now() const = 0;
};

class SystemClock final : public Clock {
public:
    Duration now() const override { return std::chrono::steady_clock::now().time_since_epoch(); }
};

}  // namespace hawser
