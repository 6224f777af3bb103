// The thread that keeps networks going while the program is outside MPI: it accepts, shakes hands,
// flushes, acknowledges and repairs. It takes no signal and runs no user code.
#pragma once

#include <pthread.h>

#include <atomic>
#include <memory>

#include "base/services.hpp"

namespace hawser {

class Helper final : private Task {
public:
    // Both with the engine's lock held.
    static Result<std::unique_ptr<Helper>> start(Services& services);
    ~Helper() override;

    Helper(Services& services, Descriptor alarm) : services_(services), alarm_(std::move(alarm)) {}

    // The program is starting a nonblocking transfer. If it computed after the last one, the thread will look
    // in at once. Otherwise waking it would only take time from a program that is about to wait.
    void on_transfer(std::size_t bytes);

private:
    struct Sleep {
        Duration longest;
        bool attentive;  // Whether an event ends it.
    };

    bool run() override;
    Duration programs_time() const { return services_.clock.now() - services_.progress.copying_time(); }
    void hurry();
    void wake_within(Duration delay);
    bool look(bool may_rest);
    void rest();
    void end_rest();
    void linger();
    void set_alarm(Duration delay) const;
    bool sleep(Duration longest, bool attentive);
    void work();

    Services& services_;
    Descriptor alarm_;
    std::atomic<bool> alarm_set_{false};
    std::atomic<bool> stopping_{false};
    std::atomic<bool> resting_{false};  // Changed under the engine's lock.
    std::optional<pthread_t> thread_;

    // Under the engine's lock.
    Duration last_transfer_{};
    bool program_overlaps_ = true;
    bool looking_ = false;

    // The thread's own.
    Sleep next_sleep_{};
    unsigned polls_seen_ = 0;
    bool expects_work_ = false;
};

}  // namespace hawser
