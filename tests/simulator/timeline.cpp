#include "timeline.hpp"

#include <algorithm>

#include "check.hpp"

namespace hawser::simulator {
namespace {

constexpr std::uint64_t most_events_at_one_instant = 10'000'000;

}  // namespace

void Timeline::at(Duration time, Event event) {
    due_.push_back({std::max(time, now_), serial_++, std::move(event)});
    std::push_heap(due_.begin(), due_.end());
}

bool Timeline::run_until(FunctionRef<bool()> done, Duration longest) {
    const Duration end = now_ + longest;
    for (std::uint64_t at_this_instant = 0; !done();) {
        if (due_.empty() || due_.front().time > end) {
            now_ = end;
            return false;
        }
        std::pop_heap(due_.begin(), due_.end());
        const Entry next = std::move(due_.back());
        due_.pop_back();
        at_this_instant = next.time == now_ ? at_this_instant + 1 : 0;
        check(at_this_instant < most_events_at_one_instant, "events never end, and no time passes");
        now_ = next.time;
        next.event();
    }
    return true;
}

void Timeline::run_for(Duration time) {
    static_cast<void>(run_until([] { return false; }, time));
}

void Timeline::note_text(std::string_view text) {
    for (const char letter : text) mix(letter);
    if (printing_) print(text);
}

void Timeline::print(std::string_view line) const {
    fmt::print("{:4}.{:09} {}\n", now_.count() / 1'000'000'000, now_.count() % 1'000'000'000, line);
}

}  // namespace hawser::simulator
