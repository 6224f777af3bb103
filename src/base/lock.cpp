#include "base/lock.hpp"

#include <sched.h>

#include <utility>

#include "base/remote_barrier.hpp"

namespace hawser {

void Lock::bias() { biased_ = remote_barrier_exists(); }

void Lock::bias_to_this_thread() {
    bias();
    owner_ = __builtin_thread_pointer();
}

void Lock::end_bias() {
    lock_as_non_owner();
    unbias();
}

void Lock::unbias() {
    if (!holds_mutex_) {
        unlock();
        lock_as_non_owner();
    }
    biased_ = false;
    owner_.store(nullptr, std::memory_order_release);  // Pairs with lock(), which then sees `diverted_`.
}

void Lock::acquire_mutex() {
    if (!mutex_.try_lock()) {
        contenders_.fetch_add(1, std::memory_order_relaxed);  // Hints only: the mutex orders the data.
        mutex_.lock();
        contenders_.fetch_sub(1, std::memory_order_relaxed);
    }
    turns_.store(turns_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    if (on_next_entry_) std::exchange(on_next_entry_, {})();
}

void Lock::lock_mutex() {
    inside_.store(false, std::memory_order_release);  // Pairs with the acquire in lock_as_non_owner().
    acquire_mutex();
    holds_mutex_ = true;
}

void Lock::lock_as_non_owner() {
    acquire_mutex();
    if (biased_) {
        diverted_.store(true, std::memory_order_seq_cst);
        // Enrolment can take milliseconds, so it waits for the first non-owner.
        while (!remote_barrier()) enrol_for_remote_barrier();
        while (inside_.load(std::memory_order_acquire)) sched_yield();  // Pairs with unlock().
    }
    holds_mutex_ = held_by_non_owner_ = true;
}

void Lock::unlock_mutex() {
    holds_mutex_ = held_by_non_owner_ = false;
    // Pairs with the acquire in lock().
    diverted_.store(!biased_ || on_next_entry_, std::memory_order_release);
    mutex_.unlock();
}

void Lock::give_way() {
    if (!holds_mutex_) {
        // A non-owner holds the mutex by now, so taking the lock again waits for it.
        if (diverted_.load(std::memory_order_relaxed)) const Unlocked pause(*this);
        return;
    }
    if (contenders_.load(std::memory_order_relaxed) == 0) return;
    // The mutex is not fair: taken back at once, it would starve the others.
    const unsigned turn = turns_.load(std::memory_order_relaxed);
    const Unlocked pause(*this);
    while (turns_.load(std::memory_order_relaxed) == turn) sched_yield();
}

}  // namespace hawser
