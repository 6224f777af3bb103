// The thread that does a file's nonblocking reading and writing. It never takes the engine's lock.
#pragma once

#include <pthread.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>

#include "base/descriptor.hpp"
#include "base/progress.hpp"

namespace hawser::io {

class Worker final : private Source {
public:
    class Job : public Link<Job> {
    public:
        // On the worker's thread, and then under the engine's lock as a handler.
        virtual void work() noexcept = 0;
        virtual void on_worked() = 0;

    protected:
        ~Job() = default;
    };

    // All of these with the engine's lock held.
    explicit Worker(Progress& progress) : progress_(progress) {}
    ~Worker() override;
    // Does nothing if it has started.
    Result<> start();
    // Jobs run in order. It must have none left when it is destroyed.
    void post(Job& job);

private:
    bool poll() override;
    void arm() override {}
    void disarm() override {}
    bool working() const override { return unfinished_ != 0; }
    void hear_bell();
    void serve();

    Progress& progress_;
    Descriptor bell_;
    std::size_t unfinished_ = 0;  // Under the engine's lock.
    std::atomic<bool> any_worked_{false};
    std::mutex mutex_;
    std::condition_variable posted_;
    List<Job, Job> waiting_;
    List<Job, Job> worked_;
    bool stopping_ = false;
    std::optional<pthread_t> thread_;
};

}  // namespace hawser::io
