#include "engine/helper.hpp"

#include <poll.h>
#include <sys/timerfd.h>

#include <array>
#include <ctime>
#include <mutex>

#include "base/thread.hpp"

namespace hawser {
namespace {

using namespace std::chrono_literals;

// It looks in this often. Messages do not wake it, unless it has just found work left undone.
constexpr Duration round_time = 15ms;
constexpr Duration attentive_time = 2ms;
constexpr Duration longest_rest = 1h;
// Shared memory wakes nobody here, so it waits for more work in naps, each longer than the last.
constexpr Duration shortest_nap = 20us;
constexpr Duration longest_nap = 1ms;
// Below these, to wake the thread costs about as much as the overlap could save.
constexpr std::size_t shortest_overlapped_transfer = 256 << 10;
constexpr Duration shortest_overlap = 150us;
constexpr Duration time_to_leave = 30us;  // For the program to start its other transfers.
constexpr Duration longest_hold = 700us;
// A program that has polled this often since the last look is seeing to things itself.
constexpr unsigned polls_of_a_busy_program = 64;

}  // namespace

Result<std::unique_ptr<Helper>> Helper::start(Services& services) {
    Descriptor alarm(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
    if (!alarm) return system_error("timerfd_create");
    auto helper = std::make_unique<Helper>(services, std::move(alarm));

    const Result<pthread_t> thread = start_thread<&Helper::work>("hawser-helper", *helper);
    if (!thread) return thread.error();
    helper->thread_ = *thread;
    services.progress.set_reminder(FunctionRef<void()>::to<&Helper::hurry>(*helper));
    return helper;
}

Helper::~Helper() {
    if (!thread_) return;
    services_.progress.set_reminder({});
    unlink();
    stopping_ = true;
    set_alarm(1ns);
    const Unlocked pause(services_.lock);
    pthread_join(*thread_, nullptr);
}

void Helper::on_transfer(std::size_t bytes) {
    if (bytes < shortest_overlapped_transfer) return;
    last_transfer_ = programs_time();
    services_.progress.defer_past_burst(*this);
    services_.progress.set_unattended(program_overlaps_);
    if (program_overlaps_) wake_within(time_to_leave);
}

// At each poll after on_transfer(), until the program itself has polled.
bool Helper::run() {
    services_.progress.set_unattended(looking_);
    if (looking_)
        services_.progress.defer_past_burst(*this);
    else
        program_overlaps_ = programs_time() - last_transfer_ >= shortest_overlap;
    return false;
}

void Helper::hurry() { wake_within(longest_hold); }

void Helper::wake_within(Duration delay) {
    // Pairs with the exchange in sleep(), which then sees the work that this is about.
    if (!alarm_set_.exchange(true, std::memory_order_acq_rel)) set_alarm(delay);
}

void Helper::set_alarm(Duration delay) const {
    const itimerspec once{.it_interval = {}, .it_value = {.tv_sec = 0, .tv_nsec = delay.count()}};
    timerfd_settime(alarm_.get(), 0, &once, nullptr);
}

// True if the alarm rang.
bool Helper::sleep(Duration longest, bool attentive) {
    std::array<pollfd, 2> watched{{{alarm_.get(), POLLIN, 0}, {services_.progress.descriptor(), POLLIN, 0}}};
    const timespec limit{.tv_sec = longest / 1s, .tv_nsec = (longest % 1s).count()};
    ppoll(watched.data(), attentive ? 2 : 1, &limit, nullptr);
    std::uint64_t rings = 0;
    if (watched[0].revents == 0 || read(alarm_.get(), &rings, sizeof rings) < 0) return false;
    return alarm_set_.exchange(false, std::memory_order_acq_rel);  // Pairs with wake_within().
}

// True if it got anywhere, and the program has not been polling for itself.
bool Helper::look(bool may_rest) {
    Progress& progress = services_.progress;
    services_.lock.lock_as_non_owner();
    const std::lock_guard held(services_.lock, std::adopt_lock);
    const bool alone = progress.polls() == polls_seen_;
    looking_ = true;
    const bool happened = !stopping_ && progress.async_progress();
    expects_work_ = progress.unattended();
    if (may_rest && alone && !happened && !expects_work_ && !stopping_)
        rest();
    else if (resting_.exchange(false))
        progress.disarm();
    looking_ = false;
    polls_seen_ = progress.polls();
    return happened && alone;
}

// The program is away and nothing is pending, so to look again would only interrupt it. The thread sleeps
// until an event comes, a timer is due, or the program has been back in MPI.
void Helper::rest() {
    Progress& progress = services_.progress;
    next_sleep_ = {longest_rest, !progress.poller_asleep()};
    if (next_sleep_.attentive) {
        // The first sleep with the sources armed is short, for the reason in host/waker.hpp.
        const Duration longest = resting_ ? longest_rest : round_time;
        next_sleep_.longest = std::min(longest, progress.arm_for_helper().value_or(longest));
    }
    resting_ = next_sleep_.longest >= round_time;
    if (resting_) return services_.lock.on_next_entry(FunctionRef<void()>::to<&Helper::end_rest>(*this));
    progress.disarm();
    next_sleep_ = {round_time, false};
}

void Helper::end_rest() {
    if (thread_ && pthread_equal(pthread_self(), *thread_)) return;  // It decides for itself, in look().
    resting_ = false;
    services_.progress.disarm();
    if (!alarm_set_) set_alarm(round_time);
}

void Helper::linger() {
    for (Duration nap = shortest_nap; nap < longest_nap; nap = look(false) ? shortest_nap : 3 * nap) {
        const bool rang = sleep(nap, true);
        if (stopping_ || (!rang && services_.progress.polls() != polls_seen_)) return;
    }
}

void Helper::work() {
    const Progress& progress = services_.progress;
    next_sleep_ = {round_time, false};
    for (bool attentive = false; !stopping_;) {
        const Sleep planned = std::exchange(next_sleep_, {round_time, false});
        const bool rang = attentive ? sleep(attentive_time, true) : sleep(planned.longest, planned.attentive);
        if (planned.attentive && !resting_ && !rang)
            continue;  // The program is back, and the event is its own.
        const unsigned polls = progress.polls() - polls_seen_;
        polls_seen_ += polls;
        const bool away = polls < (attentive || rang ? 1 : polls_of_a_busy_program);
        expects_work_ = false;
        attentive = (away || (rang && progress.holds_work())) && look(polls == 0 && !attentive && !rang);
        if ((attentive && polls == 0) || (rang && expects_work_)) linger();
    }
}

}  // namespace hawser
