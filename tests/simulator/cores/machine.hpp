// A host's cores, and the cache lines that pass between them, in virtual time. docs/scale.md has the rules.
#pragma once

#include <ucontext.h>

#include <array>
#include <bitset>
#include <functional>
#include <map>
#include <queue>
#include <unordered_map>
#include <vector>

#include "base/clock.hpp"
#include "job/locality.hpp"

namespace hawser::simulator {

using Nanoseconds = double;

struct Distances {
    Nanoseconds in_a_cache = 60;
    Nanoseconds between_caches = 240;
    Nanoseconds between_packages = 480;
};

// Each core runs its program as a coroutine, and the one that is furthest behind runs next.
class Machine final : public Clock {
public:
    static constexpr int most_cores = 256;
    static constexpr int cores_per_cache = 8;
    // The one whose program is running, if any is.
    static inline Machine* running = nullptr;

    // Two packages, with NUMA domains of four caches. Cores that fit in one cache have only that.
    Machine(int cores, Distances distances, int shared_file);

    job::Locality locality_of(int core) const;
    void run(const std::function<void(int core)>& program);

    // The rest is for a core's program.
    Duration now() const override { return Duration(static_cast<Duration::rep>(time())); }
    Nanoseconds time() const { return cores_[current_].time; }
    // Returns on every core at the same time, once all have come and every transfer is over.
    void line_up();
    // The bytes that a cache has had to fetch, of those that were written in the other package.
    std::size_t bytes_between_packages() const { return bytes_between_packages_; }

    // An update is an atomic operation that reads and writes.
    enum class Access : std::uint8_t { load, store, update, prefetch, prefetch_for_writing };
    void access(const volatile void* address, std::size_t bytes, Access kind);
    void fence();
    void pause(Nanoseconds length);
    void note_mapping(const void* start, std::size_t bytes, int file, std::uint64_t offset);

private:
    // What a core can have under way at once, as in the fill buffers of Intel's Ice Lake.
    static constexpr std::size_t most_transfers = 12;

    struct Transfer {
        int core;
        bool exclusive;
        Nanoseconds served_at;  // Half way: the request has reached the holder.
    };
    struct Line {
        std::bitset<most_cores> holders;
        int writer = -1;
        bool modified = false;
        Nanoseconds free_at = 0;
        Nanoseconds written_at = 0;
        std::vector<Transfer> transfers;  // In order, until they have been served.
    };
    struct Extent {
        std::uintptr_t end;
        std::uint64_t offset;
    };
    struct Core {
        ucontext_t context{};
        std::vector<std::byte> stack;
        Nanoseconds time = 0;
        Nanoseconds stores_done_at = 0;
        // The lines that it has lately asked for, and when each arrives.
        std::array<std::pair<Nanoseconds, const Line*>, most_transfers> arrivals{};
        std::map<std::uintptr_t, Extent> shared;
    };

    static void start();
    void wait_for_turn(Nanoseconds slack);
    void run_next();
    Nanoseconds distance(int core, int other) const;
    void serve(Line& line);
    bool has(const Line& line, bool exclusive) const;
    Nanoseconds arrival_of(const Line& line) const;
    Nanoseconds request(Line& line, bool exclusive);
    void await(Line& line, bool exclusive);
    void store(Line& line);

    Distances distances_;
    int shared_file_;
    std::vector<Core> cores_;
    std::unordered_map<std::uint64_t, Line> lines_;  // By their place in the shared file.
    using Turn = std::pair<Nanoseconds, int>;
    std::priority_queue<Turn, std::vector<Turn>, std::greater<>> ready_;
    std::vector<int> lined_up_;
    int current_ = 0;
    const std::function<void(int)>* program_ = nullptr;
    ucontext_t caller_{};
    std::size_t bytes_between_packages_ = 0;
};

}  // namespace hawser::simulator
