// How far each host's monotonic clock is from this one's, found by asking its agent now and then. Of
// the answers that come close together the quickest is the best, and between those the clock drifts.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "launcher/messages.hpp"

namespace hawser::launcher::report {

class HostClocks {
public:
    void hear(int node, const ClockReading& reading, std::int64_t now);
    // Once all are in: drops the answers that were too slow to say much.
    void settle();

    std::int64_t here(int node, std::int64_t moment_there) const;
    // The most that here() can be off at a reading. Nothing if the host never answered.
    std::optional<std::int64_t> uncertainty(int node) const;

private:
    struct Sample {
        std::int64_t there;
        std::int64_t ahead;
        std::int64_t round_trip;
    };
    struct Host {
        std::vector<Sample> samples;
        std::int64_t window = 1'000'000'000;  // Each has one sample.
    };

    static void add(Host& host, const Sample& sample);

    std::map<int, Host> hosts_;
};

}  // namespace hawser::launcher::report
