// Seeded choices that come out the same with every compiler and library, which <random>'s do not.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "base/clock.hpp"

namespace hawser::simulator {

// Spreads every bit of `value` over the result: the last step of the SplitMix64 generator.
constexpr std::uint64_t scrambled(std::uint64_t value) {
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}

// Draw at most once among one call's arguments: compilers evaluate them in different orders.
class Random {
public:
    explicit Random(std::uint64_t seed) : state_(scrambled(seed)) {}

    std::uint64_t next() { return scrambled(state_ += 0x9e3779b97f4a7c15); }
    // Both ends can come out.
    std::int64_t between(std::int64_t least, std::int64_t most) {
        return least + static_cast<std::int64_t>(next() % static_cast<std::uint64_t>(most - least + 1));
    }
    int below(std::size_t bound) { return static_cast<int>(next() % bound); }
    bool one_in(std::size_t odds) { return odds != 0 && below(odds) == 0; }

    // Each power of two in the range is as likely as the next.
    std::int64_t spread(std::int64_t least, std::int64_t most) {
        const std::int64_t bits = between(width(least), width(most));
        const std::int64_t top = (std::int64_t{1} << bits) - 1;
        return between(std::max(least, (top + 1) / 2), std::min(most, top));
    }
    Duration spread(Duration least, Duration most) { return Duration(spread(least.count(), most.count())); }

private:
    static std::int64_t width(std::uint64_t value) { return 64 - std::countl_zero(value); }

    std::uint64_t state_;
};

}  // namespace hawser::simulator
