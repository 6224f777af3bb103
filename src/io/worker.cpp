#include "io/worker.hpp"

#include <sys/eventfd.h>

#include "base/thread.hpp"

namespace hawser::io {

Result<> Worker::start() {
    if (thread_) return {};
    bell_ = Descriptor(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (!bell_) return system_error("eventfd");
    Result<> result =
        progress_.wait_set().watch(bell_.get(), FunctionRef<void()>::to<&Worker::hear_bell>(*this));
    if (!result) return result;

    const Result<pthread_t> thread = start_thread<&Worker::serve>("hawser-file", *this);
    if (!thread) {
        progress_.wait_set().forget(bell_.get());
        return thread.error();
    }
    thread_ = *thread;
    progress_.add(*this);
    return {};
}

Worker::~Worker() {
    if (!thread_) return;
    {
        const std::lock_guard held(mutex_);
        stopping_ = true;
    }
    posted_.notify_one();
    pthread_join(*thread_, nullptr);
    progress_.remove(*this);
    progress_.wait_set().forget(bell_.get());
}

void Worker::post(Job& job) {
    ++unfinished_;
    {
        const std::lock_guard held(mutex_);
        waiting_.push_back(job);
    }
    posted_.notify_one();
}

bool Worker::poll() {
    if (!any_worked_.load(std::memory_order_relaxed)) return false;  // A hint: the mutex orders the data.
    const std::lock_guard held(mutex_);
    any_worked_ = false;
    while (Job* job = worked_.pop_front()) {
        --unfinished_;
        job->on_worked();
    }
    return true;
}

void Worker::hear_bell() {
    eventfd_t rings = 0;
    eventfd_read(bell_.get(), &rings);
    poll();
}

void Worker::serve() {
    std::unique_lock held(mutex_);
    while (true) {
        posted_.wait(held, [&] { return stopping_ || !waiting_.empty(); });
        Job* job = waiting_.pop_front();
        if (!job) return;
        held.unlock();
        job->work();
        held.lock();
        worked_.push_back(*job);
        any_worked_ = true;
        eventfd_write(bell_.get(), 1);
    }
}

}  // namespace hawser::io
