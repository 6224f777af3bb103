// The info keys that files honour.
#pragma once

#include <cstdint>

#include "base/info.hpp"
#include "io/striping.hpp"

namespace hawser::io {

enum class Switch : std::int32_t { automatic, enable, disable };

// Plain data, since every member takes rank 0's.
struct Hints {
    // A value that makes no sense is ignored, as the standard allows.
    void take(const Info& given);
    void report(Info& used) const;
    // Chooses the aggregators, unless they were given, and makes windows whole stripes or blocks.
    void fit(int hosts, int ranks);

    std::int64_t collective_buffer = 2 << 20;
    std::int64_t aggregators = 0;  // Until the file is open, 0 if none was given.
    Striping striping;             // As asked for, until the file is open.
    std::int64_t read_buffer = 1 << 20;
    std::int64_t write_buffer = 4 << 20;
    Switch collective_read = Switch::automatic;
    Switch collective_write = Switch::automatic;
    Switch sieve_read = Switch::automatic;
    // These two count only when the file is opened.
    Switch sieve_write = Switch::automatic;
    std::int32_t permissions = 0666;
    Switch sync_on_close = Switch::automatic;
};

}  // namespace hawser::io
