#include "base/progress.hpp"

#include <sched.h>

#include <algorithm>
#include <ctime>

#include "base/cpu.hpp"

namespace hawser {
namespace {

using namespace std::chrono_literals;

// After this long the wait is no longer about latency, and another process may need the core.
constexpr Duration courtesy_time = 50us;
constexpr Duration slow_yield = 1ms;
// Busy work has no event of its own on every transport, so it is issued again at least this often.
constexpr Duration longest_sleep = 100ms;
// After this, a store that a peer made just as the sources were armed has long arrived.
constexpr Duration first_sleep = 1ms;
constexpr int longest_step = 256;
constexpr unsigned polls_per_clock_reading = 32;
constexpr unsigned idle_steps_per_system_call = 1024;
constexpr unsigned idle_steps_per_nap = 64;
constexpr timespec shortest_nap{0, 1000};
constexpr int usual_wariness = 10;
// Among crowded ranks, a slow yield is usually to one of the job's, which will soon be waiting too.
constexpr int crowded_wariness = 2;

// Marks the end of the tasks that one poll runs, so that a task that defers itself runs once.
struct Bookmark final : Task {
    bool run() override { return false; }
};

bool any_runs_user_code(const List<Task, Task>& tasks) {
    for (const Task* task = tasks.first(); task; task = tasks.after(*task))
        if (task->runs_user_code()) return true;
    return false;
}

}  // namespace

Progress::Progress(Lock& lock, const Clock& clock, Counters& counters, WaitSet wait_set, Duration spin_time)
    : lock_(lock),
      clock_(clock),
      counters_(counters),
      wait_set_(std::move(wait_set)),
      spin_time_(spin_time) {}

bool Progress::run_tasks() {
    struct Running {
        explicit Running(int& of) : count(++of) {}
        ~Running() { --count; }
        int& count;
    } const running(tasks_running_);
    Bookmark end;
    tasks_.push_back(end);
    bool happened = false;
    holds_work_.store(false, std::memory_order_relaxed);
    while (end.linked()) {
        Task& task = *tasks_.pop_front();
        if (standing_in_ && task.runs_user_code()) {
            tasks_.push_back(task);
        } else if (whole_or_fatal([&] { return task.run(); })) {
            happened = true;
            ++events_;
        }
    }
    return happened;
}

bool Progress::at_rest() const {
    for (const Task* task = tasks_.first(); task; task = tasks_.after(*task))
        if (task->working()) return false;
    return tasks_running_ <= 1 &&
           std::none_of(sources_.begin(), sources_.end(), [](const Source* each) { return each->working(); });
}

bool Progress::Ticker::poll() {
    const unsigned count = polls.load(std::memory_order_relaxed) + 1;  // Only a hint to other threads.
    polls.store(count, std::memory_order_relaxed);
    return count % polls_per_clock_reading == 0 && timers.run_due();
}

void Progress::keep_time() {
    remove(ticker_);
    add(ticker_);
}

bool Progress::attend() {
    bool happened = wait_set_.dispatch();
    happened |= timers_.run_due();
    attending_ = true;
    happened |= catch_up();
    attending_ = false;
    return happened;
}

std::optional<Duration> Progress::patience() const {
    if (!tasks_.empty()) return Duration{};
    const auto next = timers_.next();
    return next ? std::optional(std::max(*next - clock_.now(), Duration{})) : std::nullopt;
}

bool Progress::async_progress() {
    if (poller_asleep_) return false;  // Every event wakes that thread.
    standing_in_ = true;
    const bool happened = attend();
    standing_in_ = false;
    return happened;
}

std::optional<Duration> Progress::arm_for_helper() {
    for (Source* source : sources_) source->arm();
    return async_progress() ? Duration{} : patience();
}

bool Progress::catch_up() {
    int busy_polls = 0;
    while (busy_polls < longest_step && poll()) ++busy_polls;
    return busy_polls != 0;
}

void Progress::drain_sources() {
    for (int polls = 0; polls < longest_step; ++polls, ++events_) {
        bool happened = false;
        for (Source* source : sources_) happened |= source->poll();
        if (!happened) return;
    }
}

void Progress::step() {
    if (catch_up()) return;
    const bool now_and_then = ++idle_steps_ % idle_steps_per_system_call == 0;
    if (now_and_then && !poller_asleep_) wait_set_.dispatch();
    if (now_and_then) timers_.run_due();
    if (now_and_then || crowded_) give_way();
}

// For a caller that may not sleep until its event comes.
void Progress::give_way() {
    if (yielded(usual_wariness) || !crowded_ || idle_steps_ % idle_steps_per_nap != 0) return;
    const Unlocked pause(lock_);
    nanosleep(&shortest_nap, nullptr);
}

// The caller's requests are under way, and may be on its stack, so it could not return an error.
void Progress::wait_patiently(Condition done) {
    whole_or_fatal([&] { poll_or_sleep(done); });
}

void Progress::poll_or_sleep(Condition done) {
    // The role must not be lost with an exception.
    struct Role {
        explicit Role(Progress& of) : progress(of) { progress.has_poller_ = true; }
        ~Role() {
            progress.has_poller_ = progress.standing_in_ = false;
            progress.release_waiters();
        }
        Progress& progress;
    };
    // User code may block, so among threads the poller hands on its role before it runs any.
    const auto must_stop = [&] { return done() || (lock_.sharable() && any_runs_user_code(tasks_)); };
    while (!done()) {
        if (has_poller_) {
            Waiter waiter(done);
            waiters_.push_back(waiter);
            wake_poller();
            const Unlocked pause(lock_);
            waiter.wake.acquire();
            continue;
        }
        {
            const Role role(*this);
            poll_until(must_stop);
        }
        if (done()) return;
        run_tasks();
        nudge();
    }
    release_waiters();
}

// Wakes the threads whose waits are over and, if nobody polls, one to take that role.
void Progress::release_waiters() {
    for (Waiter* waiter = waiters_.first(); waiter;) {
        Waiter* next = waiters_.after(*waiter);
        if (waiter->done()) {
            waiter->unlink();
            waiter->wake.release();
        }
        waiter = next;
    }
    if (has_poller_) return;
    if (Waiter* successor = waiters_.pop_front()) successor->wake.release();
}

bool Progress::advanced(Condition done) {
    standing_in_ = lock_.sharable();
    const bool happened = poll();
    standing_in_ = false;
    if (!waiters_.empty()) release_waiters();
    return done() || happened;
}

void Progress::poll_until(Condition done) {
    Duration idle_since{};
    bool courteous = crowded_;
    for (unsigned idle_polls = 0; !done();) {
        lock_.give_way();
        if (advanced(done)) {
            idle_polls = 0;
            courteous = crowded_;
            continue;
        }
        if (!courteous)
            relax();
        else if (!yielded(crowded_ ? crowded_wariness : usual_wariness))
            sleep(done);
        if (++idle_polls % polls_per_clock_reading != 0) continue;
        if (idle_polls == polls_per_clock_reading) idle_since = clock_.now();
        const Duration idle = clock_.now() - idle_since;
        courteous |= idle >= courtesy_time;
        if (idle >= courtesy_time && on_idle_) on_idle_();
        if (idle >= spin_time_) sleep(done);
    }
}

// A yield to a process that computes loses the core for a whole time slice, whereas a sleeper gets it
// back as soon as it is woken. So after a slow yield, this declines for `wariness` times as long.
bool Progress::yielded(int wariness) {
    const Duration before = clock_.now();
    if (before < no_yields_until_) return false;
    {
        const Unlocked pause(lock_);
        sched_yield();
    }
    const Duration lost = clock_.now() - before;
    if (lost >= slow_yield) no_yields_until_ = before + std::min(wariness * lost, longest_sleep);
    return true;
}

// The sources stay armed from one nap to the next. host/waker.hpp says why the first is short.
void Progress::sleep(Condition done) {
    const Duration settled_at = clock_.now() + (crowded_ ? Duration{} : first_sleep);
    for (bool woken = false; !woken;) {
        timers_.run_due();
        const Duration next_look = on_idle_ ? on_idle_() : longest_sleep;
        Duration longest = clock_.now() < settled_at ? first_sleep : longest_sleep;
        for (Source* source : sources_) source->arm();
        poll_soon_ = false;
        if (advanced(done)) break;
        if (poll_soon_) longest = first_sleep;
        counters_.add(Counter::sleeps);
        const Duration next_timer = timers_.next().value_or(Duration::max()) - clock_.now();
        poller_asleep_ = true;
        {
            const Unlocked pause(lock_);
            wait_set_.sleep(std::max(Duration{}, std::min({next_timer, next_look, longest})));
        }
        poller_asleep_ = false;
        // After a long sleep every system call is slow. What is left unread ends the next sleep at once.
        woken = advanced(done);
        if (!done()) woken |= wait_set_.dispatch();
    }
    disarm();
}

void Progress::disarm() {
    if (poller_asleep_) return;  // They are armed for that thread.
    for (Source* source : sources_) source->disarm();
}

void Progress::wake_poller() {
    if (std::exchange(poller_asleep_, false)) wait_set_.interrupt();
}

}  // namespace hawser
