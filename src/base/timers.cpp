#include "base/timers.hpp"

#include "base/shortage.hpp"

namespace hawser {

bool Timers::run_due() {
    if (empty()) return false;
    const Duration now = clock_.now();
    bool ran = false;
    // Bounded, since an action may set its timer for a time that has already come.
    for (std::size_t most = queue_.size(); most != 0 && !empty() && queue_.begin()->first <= now; --most) {
        Timer& timer = *queue_.begin()->second;
        timer.cancel();
        whole_or_fatal(timer.action_);
        ran = true;
    }
    return ran;
}

void Timer::run_within(Duration delay) {
    const Duration deadline = timers_.clock_.now() + delay;
    if (entry_ && (*entry_)->first <= deadline) return;
    cancel();
    entry_ = timers_.queue_.emplace(deadline, this);
}

void Timer::cancel() {
    if (entry_) timers_.queue_.erase(*entry_);
    entry_.reset();
}

}  // namespace hawser
