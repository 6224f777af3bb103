#pragma once

#include <cstddef>

#include "base/clock.hpp"

namespace hawser::transport {

// Spaces out the polls of a network that has long been idle. An empty one may cost a system call,
// which a faster transport should not wait behind.
class Idleness {
public:
    void note_poll(bool happened) { idle_polls_ = happened ? 0 : idle_polls_ + 1; }
    bool lasting() const { return idle_polls_ >= lasting_polls; }

    // Whether to leave out this poll.
    bool rests(const Clock& clock) {
        if (!lasting()) return false;
        const Duration now = clock.now();
        if (now < next_look_) return true;
        next_look_ = now + rest_time;
        return false;
    }

private:
    static constexpr std::size_t lasting_polls = 256;
    static constexpr Duration rest_time = std::chrono::microseconds(5);

    std::size_t idle_polls_ = 0;
    Duration next_look_{};
};

}  // namespace hawser::transport
