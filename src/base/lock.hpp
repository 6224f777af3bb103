// The one lock that guards an engine.
#pragma once

#include <atomic>
#include <mutex>

#include "base/function_ref.hpp"

namespace hawser {

// It starts as an ordinary mutex. Once biased, the application (one thread at a time) enters with a
// plain store and load, and any other thread must enter as a non-owner, at the cost of a remote barrier.
//
// Invariant: the application stores `inside_` and then loads `diverted_`. A non-owner, holding the mutex,
// stores `diverted_`, runs the barrier and then loads `inside_`. So at least one of them sees the other: the
// application takes the mutex too, or the non-owner waits until it has left.
//
// Where the application's threads may call at once, the bias is one thread's. The first other one to call
// lock() enters as a non-owner, and ends the bias before it touches `inside_`.
class Lock {
public:
    constexpr Lock() = default;

    // Called with the lock held. Does nothing where the kernel has no remote barrier.
    void bias();
    // Like bias(), for the calling thread alone. No other may be in lock() meanwhile.
    void bias_to_this_thread();
    // Called with the lock held, which it may let go for a moment.
    void unbias();

    void lock() {
        const void* const owner = owner_.load(std::memory_order_acquire);  // Pairs with unbias().
        if (owner && owner != __builtin_thread_pointer()) [[unlikely]]
            return end_bias();
        inside_.store(true, std::memory_order_relaxed);
        // The non-owner's remote barrier stands in for a fence between this store and the next load.
        std::atomic_signal_fence(std::memory_order_seq_cst);
        // Pairs with the release in unlock_mutex().
        if (diverted_.load(std::memory_order_acquire)) [[unlikely]]
            lock_mutex();
    }

    void unlock() {
        if (holds_mutex_) [[unlikely]]
            return unlock_mutex();
        inside_.store(false, std::memory_order_release);  // Pairs with the acquire in lock_as_non_owner().
    }

    void lock_as_non_owner();
    // For a non-owner that holds the lock. Whichever thread takes it next first runs `listener`. Until then
    // the application stays diverted, so this adds nothing to its common path.
    void on_next_entry(FunctionRef<void()> listener) { on_next_entry_ = listener; }

    // Whether other threads may be using the engine, as opposed to the application holding its bias.
    bool shared() const { return holds_mutex_; }
    // Whether it is shared, or may become so when another of the application's threads calls.
    bool sharable() const { return holds_mutex_ || owner_.load(std::memory_order_relaxed); }

    // For a holder that polls: lets in a thread that is waiting, if there is one.
    void give_way();

private:
    friend class Unlocked;

    [[gnu::noinline]] void end_bias();
    [[gnu::noinline]] void lock_mutex();
    [[gnu::noinline]] void unlock_mutex();
    void acquire_mutex();

    std::atomic<const void*> owner_{nullptr};
    std::atomic<bool> inside_{false};
    std::atomic<bool> diverted_{true};
    bool holds_mutex_ = false;
    bool held_by_non_owner_ = false;
    bool biased_ = false;
    std::atomic<unsigned> contenders_{0};
    std::atomic<unsigned> turns_{0};
    FunctionRef<void()> on_next_entry_;
    std::mutex mutex_;
};

// Lets go of the lock while it lives: around user code and sleep.
class Unlocked {
public:
    explicit Unlocked(Lock& lock) : lock_(lock), non_owner_(lock.held_by_non_owner_) { lock_.unlock(); }
    Unlocked(Unlocked&&) = delete;
    ~Unlocked() { non_owner_ ? lock_.lock_as_non_owner() : lock_.lock(); }

private:
    Lock& lock_;
    bool non_owner_;
};

}  // namespace hawser
