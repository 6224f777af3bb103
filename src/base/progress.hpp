// The progress loop, and the only way that anything in the engine waits.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <semaphore>
#include <vector>

#include "base/clock.hpp"
#include "base/counters.hpp"
#include "base/function_ref.hpp"
#include "base/list.hpp"
#include "base/lock.hpp"
#include "base/shortage.hpp"
#include "base/timers.hpp"
#include "base/wait_set.hpp"

namespace hawser {

// Something that must be polled to learn of its events.
class Source {
public:
    virtual ~Source() = default;
    // True if anything happened.
    virtual bool poll() = 0;
    // Between these two, every event must make a watched descriptor readable. One more poll follows
    // arm(), for the events that came just before it. It may be armed again with no disarm() between.
    virtual void arm() = 0;
    virtual void disarm() = 0;
    // Whether an event will come whatever other processes do.
    virtual bool working() const { return false; }
};

// Work that runs from the loop itself, outside every handler. Only a task may let go of the lock.
class Task : public Link<Task> {
public:
    virtual ~Task() = default;
    // True if it got anywhere. It may defer itself again, and may destroy itself.
    virtual bool run() = 0;
    // Such a task is left for the program's own threads.
    virtual bool runs_user_code() const { return false; }
    // Whether it will get somewhere whatever other processes do.
    virtual bool working() const { return runs_user_code(); }
};

class Progress {
public:
    Progress(Lock& lock, const Clock& clock, Counters& counters, WaitSet wait_set, Duration spin_time);

    void add(Source& source) { sources_.push_back(&source); }
    void remove(Source& source) { std::erase(sources_, &source); }
    WaitSet& wait_set() { return wait_set_; }

    // Timers run when a wait sleeps, and now and then in step(). After keep_time(), polls run them too.
    Timers& timers() { return timers_; }
    void keep_time();

    // Where ranks outnumber cores, a waiter gives way at once instead of spinning.
    void set_crowded(bool crowded) { crowded_ = crowded; }
    bool crowded() const { return crowded_; }
    // Whether a thread of the program's is in a wait that has outlasted its first spin.
    bool has_poller() const { return has_poller_; }

    // Runs `task` once in a coming poll, however often it is asked for before then.
    void defer(Task& task) {
        if (!task.linked()) tasks_.push_back(task);
    }

    // For work that ends with no event, as a device's copy does: the next sleep is a short one.
    void poll_soon() { poll_soon_ = true; }
    void defer_polling(Task& task) {
        defer(task);
        poll_soon();
    }

    // Marks a nonblocking send, whose frames may wait a little for those that follow.
    class Burst {
    public:
        explicit Burst(Progress& progress) : progress_(progress) { progress.in_burst_ = true; }
        Burst(Burst&&) = delete;
        ~Burst() { progress_.in_burst_ = false; }

    private:
        Progress& progress_;
    };
    bool in_burst() const { return in_burst_; }
    bool may_hold_frames() const { return in_burst_ && reminder_; }
    // Like defer(), but even a wait or test that has no need to poll runs the task, by end_burst().
    void defer_past_burst(Task& task) {
        defer(task);
        holds_work_.store(true, std::memory_order_relaxed);  // The reminder orders it for its reader.
    }
    // Like defer_past_burst(), and the task runs within a millisecond even if the program makes no further
    // call.
    void defer_briefly(Task& task) {
        defer_past_burst(task);
        if (reminder_) reminder_();
    }
    void end_burst() {
        if (holds_work()) [[unlikely]]
            run_tasks();
    }

    // One pass over sources and tasks. True if anything happened.
    bool poll() {
        bool happened = false;
        for (Source* source : sources_) happened |= whole_or_fatal([&] { return source->poll(); });
        events_ += happened ? 1 : 0;
        if (!tasks_.empty()) happened |= run_tasks();
        return happened;
    }

    // Polls until nothing more happens, within a bound: one poll takes only one frame from each peer.
    [[gnu::noinline]] bool catch_up();

    // catch_up() for a task, since it runs no other task.
    void drain_sources();

    // catch_up() for calls that test and return. Programs put those in loops, so it gives way now and then.
    [[gnu::noinline]] void step();

    // catch_up() for calls that ask what only the launcher or a timer can change. It makes a system call.
    void look_around() { poller_asleep_ ? catch_up() : attend(); }

    // `done` runs under the lock, perhaps on another waiting thread. Once true it must stay true.
    template <typename Predicate>
    void wait_until(Predicate&& done) {
        if (!spin_until(done)) wait_patiently(done);
    }

    // These are the two halves of wait_until(). The first is brief, and true if that was enough.
    template <typename Predicate>
    bool spin_until(Predicate&& done) {
        if (done()) return true;
        if (!crowded_ && !lock_.shared()) {
            for (int spins_left = eager_spins * idle_spin_cost; spins_left > 0;) {
                spins_left -= poll() ? 1 : idle_spin_cost;
                if (done()) return true;
            }
        }
        return false;
    }
    [[gnu::noinline]] void wait_patiently(FunctionRef<bool()> done);

    // `look` runs now and then while a wait is idle, and returns how soon it must run again.
    void on_idle(FunctionRef<Duration()> look) { on_idle_ = look; }
    // How often other threads have been in the engine during a wait.
    std::uint64_t visits() const { return visits_; }

    // Grows whenever a source or a task gets anywhere.
    std::uint64_t events() const { return events_; }
    // For a task to ask: whether no other is running, and nothing will happen here by itself.
    bool at_rest() const;

    // Called by a thread on its way out of the engine: what it did may end another thread's wait.
    void nudge() {
        if (!has_poller_) return;
        ++visits_;
        wake_poller();
    }

    // For a loop that waits elsewhere: it calls attend() when the descriptor is readable, or when
    // patience() has run out. True if anything happened.
    bool attend();
    bool attending() const { return attending_; }
    int descriptor() const { return wait_set_.descriptor(); }
    std::optional<Duration> patience() const;

    // For the helper thread, which may call the first two without the lock.
    unsigned polls() const { return ticker_.polls.load(std::memory_order_relaxed); }
    bool holds_work() const { return holds_work_.load(std::memory_order_relaxed); }
    void set_reminder(FunctionRef<void()> reminder) { reminder_ = reminder; }
    bool async_progress();
    // Whether a thread of the program's sleeps in a wait, and so hears of every event.
    bool poller_asleep() const { return poller_asleep_; }
    // Until disarm(), every event makes descriptor() readable. It returns patience(), or zero if anything
    // has just happened.
    std::optional<Duration> arm_for_helper();
    void disarm();
    // Whether the program is thought to be computing, or about to be, with large transfers under way.
    bool unattended() const { return unattended_; }
    void set_unattended(bool unattended) { unattended_ = unattended; }
    // The time that whole messages have taken to copy, which must not be taken for the program's computing.
    Duration copying_time() const { return copying_time_; }
    void add_copying_time(Duration time) { copying_time_ += time; }

private:
    using Condition = FunctionRef<bool()>;

    // A thread that sleeps while another polls for it.
    struct Waiter : Link<> {
        explicit Waiter(Condition condition) : done(condition) {}
        Condition done;
        std::binary_semaphore wake{0};
    };

    struct Ticker final : Source {
        explicit Ticker(Timers& served) : timers(served) {}
        bool poll() override;
        void arm() override {}
        void disarm() override {}
        Timers& timers;
        std::atomic<unsigned> polls{0};
    };

    static constexpr int eager_spins = 1024;
    // So that a wait stays in its quick loop while frames keep coming.
    static constexpr int idle_spin_cost = 64;

    [[gnu::noinline]] bool run_tasks();
    void poll_or_sleep(Condition done);
    void poll_until(Condition done);
    bool advanced(Condition done);
    bool yielded(int wariness);
    void give_way();
    void sleep(Condition done);
    void release_waiters();
    void wake_poller();

    std::vector<Source*> sources_;
    List<Task, Task> tasks_;
    std::uint64_t events_ = 0;
    int tasks_running_ = 0;
    Lock& lock_;
    bool crowded_ = false;
    bool in_burst_ = false;
    std::atomic<bool> holds_work_{false};
    bool poll_soon_ = false;
    bool standing_in_ = false;
    bool attending_ = false;
    bool unattended_ = false;
    bool has_poller_ = false;
    bool poller_asleep_ = false;
    unsigned idle_steps_ = 0;
    List<Waiter> waiters_;
    const Clock& clock_;
    Counters& counters_;
    WaitSet wait_set_;
    Duration spin_time_;
    Duration no_yields_until_{};
    Duration copying_time_{};
    FunctionRef<Duration()> on_idle_;
    std::uint64_t visits_ = 0;
    Timers timers_{clock_};
    Ticker ticker_{timers_};
    FunctionRef<void()> reminder_;
};

}  // namespace hawser
