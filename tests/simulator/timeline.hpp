// Virtual time: the one clock of all engines, what is due to happen, and a trace of what has.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "base/function_ref.hpp"
#include "random.hpp"

namespace hawser::simulator {

class Timeline final : public Clock {
public:
    using Event = std::function<void()>;

    explicit Timeline(bool printing) : printing_(printing) {}

    Duration now() const override { return now_; }

    // Events that are due together happen in the order in which they were asked for.
    void at(Duration time, Event event);
    void after(Duration delay, Event event) { at(now_ + delay, std::move(event)); }

    // False if `longest` passes first.
    [[nodiscard]] bool run_until(FunctionRef<bool()> done, Duration longest);
    void run_for(Duration time);
    void clear() { due_.clear(); }

    // Adds a line to the trace. Its values are integers, so that hashing it needs no formatting.
    template <typename... Values>
    void note(std::string_view line, Values... values) {
        mix(line.size());
        mix(now_.count());
        (mix(static_cast<std::uint64_t>(values)), ...);
        if (printing_) print(fmt::vformat(line, fmt::make_format_args(values...)));
    }
    void note_text(std::string_view text);
    std::uint64_t hash() const { return hash_; }

private:
    struct Entry {
        bool operator<(const Entry& other) const {
            return time != other.time ? time > other.time : serial > other.serial;
        }
        Duration time;
        std::uint64_t serial;
        Event event;
    };

    void mix(std::uint64_t value) { hash_ = scrambled(hash_ + value + 1); }
    void print(std::string_view line) const;

    Duration now_{};
    std::vector<Entry> due_;  // A heap, with the earliest on top.
    std::uint64_t serial_ = 0;
    std::uint64_t hash_ = 0;
    bool printing_;
};

}  // namespace hawser::simulator
