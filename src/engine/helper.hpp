// The thread that keeps networks going while the program is outside MPI: it accepts, shakes hands,
// flushes, acknowledges and repairs. It takes no signal and runs no user code.
#pragma once

#include <pthread.h>

#include <atomic>
#include <memory>

#include "base/services.hpp"

namespace hawser {

class Helper {
public:
    // Both with the engine's lock held.
    static Result<std::unique_ptr<Helper>> start(Services& services);
    ~Helper();

    Helper(Services& services, Descriptor alarm) : services_(services), alarm_(std::move(alarm)) {}

private:
    void hurry();
    void set_alarm(Duration delay) const;
    bool sleep(bool attentive);
    void work();

    Services& services_;
    Descriptor alarm_;
    std::atomic<bool> alarm_set_{false};
    std::atomic<bool> stopping_{false};
    std::optional<pthread_t> thread_;
};

}  // namespace hawser
