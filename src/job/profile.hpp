// What a rank tells mpirun for --report and --trace. Times are nanoseconds, and moments are on the
// host's monotonic clock.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "job/rank_status.hpp"

namespace hawser::job::profile {

// The most rows of a matrix. A larger job's ranks are taken in blocks.
inline constexpr int most_blocks = 64;

// A block is 1 << this many ranks.
constexpr int block_shift(std::int64_t ranks) {
    int shift = 0;
    while ((ranks - 1) >> shift >= most_blocks) ++shift;
    return shift;
}

// The time of the calls that one place in the program made.
struct CallSite {
    std::string place;
    std::int64_t time = 0;
};

struct Procedure {
    std::string name;
    std::uint64_t calls = 0;
    std::uint64_t timed_calls = 0;  // The time of the others is an estimate.
    std::int64_t time = 0;
    std::int64_t longest = 0;
    std::uint64_t bytes = 0;
    std::vector<CallSite> sites{};
};

// A get's data flows from the peer, and every other kind's flows to it.
enum class Flow : std::uint8_t { point_to_point, collective, put, get };
inline constexpr std::size_t flow_count = 4;

// A rank's traffic with the block of ranks that starts at `peer`.
struct Traffic {
    Process peer;
    std::array<std::uint64_t, flow_count> messages{};
    std::array<std::uint64_t, flow_count> bytes{};
};

// Messages by the bit width of their length.
inline constexpr std::size_t size_classes = 48;
using Sizes = std::array<std::uint64_t, size_classes>;

struct Wait {
    Process peer;
    bool whole_block = false;  // Only the longest waits name a rank. The rest are summed by block.
    std::int64_t point_to_point = 0;
    std::int64_t collective = 0;
};

// A rank's time in one group's synchronising collectives, which nobody leaves before all have come. The rank
// that spends least came last, which takes no common clock to see. A stretch sums consecutive calls.
struct SyncTimes {
    static constexpr std::size_t most_stretches = 128;

    // Halves the number of stretches.
    void coarsen() {
        std::vector<std::int64_t> halved((stretches.size() + 1) / 2);
        for (std::size_t i = 0; i < stretches.size(); ++i) halved[i / 2] += stretches[i];
        stretches = halved;
        ++shift;
    }

    std::uint64_t group = 0;  // A hash of its members.
    int members = 0;
    std::vector<std::string> communicators;  // The first few that it was seen to use.
    std::uint64_t calls = 0;
    std::uint8_t shift = 0;  // A stretch is 1 << this many calls.
    std::vector<std::int64_t> stretches;
};

// A call, or a run of polls that found nothing. Texts are indices into a list that comes with it.
struct Event {
    static constexpr std::uint32_t no_text = UINT32_MAX;

    std::int64_t start = 0;
    std::int64_t end = 0;
    std::uint32_t thread = 0;
    std::uint32_t procedure = no_text;
    std::uint32_t communicator = no_text;
    Process peer;
    int tag = -1;                // For none.
    std::int64_t bytes = -1;     // For none.
    std::uint64_t polls = 0;     // How many polls a run stands for.
    std::uint32_t requests = 0;  // How many requests the call completed.
    bool nested = false;         // Made by a callback of another call.
};

struct Events {
    std::vector<std::string> texts;
    std::vector<Event> events;
};

struct OpenCall {
    std::string procedure;
    std::uint32_t thread = 0;
    std::int64_t start = 0;
};

// A rank's totals since MPI started. It sends them now and then, so that little is lost if it is killed.
struct Summary {
    std::uint64_t job = 0;
    std::int64_t start = 0;
    std::int64_t end = 0;
    bool finished = false;
    bool crowded = false;     // Its host has more ranks than cores.
    std::int64_t in_mpi = 0;  // The time during which any thread was in MPI.
    std::uint32_t threads = 0;
    std::uint64_t untraced = 0;  // Events past the `trace_limit` setting.
    std::int64_t traced_until = 0;
    std::vector<Procedure> procedures;
    std::vector<Traffic> traffic;
    std::array<Sizes, flow_count> sizes{};
    std::vector<Wait> waits;
    std::vector<SyncTimes> sync_times;
    std::vector<OpenCall> open_calls;  // Their time so far is in the figures above.
    std::vector<std::uint64_t> counters;
};

using Part = std::variant<Summary, Events>;

}  // namespace hawser::job::profile
