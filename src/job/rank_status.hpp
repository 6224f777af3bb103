// What a rank tells its launcher of its waits, its collectives and its rails.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace hawser::job {

inline constexpr int unspecified = -1;

struct CodeAddress {
    std::string file;
    std::uint64_t offset = 0;

    auto operator<=>(const CodeAddress&) const = default;  // NOLINT(*-nullptr)
};

// Where a call is in the program. `file` is empty, and `line` is 0, unless its source is known.
struct Place {
    std::string text;  // As "solve at heat.c:12", or as much of "solve (heat+0x1a2b)" as is known.
    std::string file;
    int line = 0;
};

struct Process {
    std::uint64_t job = 0;
    int rank = unspecified;

    auto operator<=>(const Process&) const = default;  // NOLINT(*-nullptr)
};

// The arguments of a collective call that must be the same at every member.
struct CollectiveCall {
    std::string procedure;
    int root = unspecified;
    std::int64_t bytes = unspecified;

    auto operator<=>(const CollectiveCall&) const = default;  // NOLINT(*-nullptr)
};

struct Communicator {
    // The same for all of its members, and for no other communicator.
    using Identity = std::pair<Process, std::uint32_t>;
    Identity identity() const { return {leader, leader_context}; }

    Process leader;
    std::uint32_t leader_context = 0;
    std::string name;
    int size = 0;
    std::uint64_t collective_calls = 0;
    std::vector<CollectiveCall> latest_calls;  // Oldest first.
};

// A receive, a send or a collective call that waits for a peer, or else a message that has come from one.
struct PeerOperation {
    enum class Kind : std::uint8_t { receive, send, participation };

    Kind kind = Kind::participation;
    Process peer;
    int member = unspecified;  // The peer's rank in the communicator.
    int tag = unspecified;
    std::uint64_t bytes = 0;
    int communicator = unspecified;  // An index into the communicators of the RankStatus.
};

// An MPI call in which one thread is waiting.
struct Wait {
    std::string procedure;
    std::vector<PeerOperation> needs;  // The first few.
    std::uint64_t need_count = 0;
    std::vector<CodeAddress> stack_trace;  // From the MPI call outwards. The agent turns it into `place`.
    Place place;                           // The rank itself gives only a Python program's.
};

struct Rail {
    std::string name;
    std::string down_reason;  // Why it is down for every peer, if it is.
    std::uint32_t peers = 0;
    std::uint32_t lost_peers = 0;  // Peers that it once reached, and now does not.
    std::uint64_t bytes_sent = 0;
    std::uint64_t bytes_received = 0;
};

// The answer to a Question.
struct RankStatus {
    struct Effort {
        std::uint64_t events = 0;  // Grows whenever anything arrives or goes forward, but not with polls.
        std::int64_t cpu_nanoseconds = 0;
    };

    std::uint64_t serial = 0;
    std::uint64_t job = 0;
    // Only another process can make this one do anything, and all that it has sent has arrived.
    bool stuck = false;
    std::uint64_t moves = 0;  // Grows whenever it does anything.
    bool ends_on_deadlock = false;
    std::vector<std::uint64_t> other_jobs;  // The ids of the other jobs that it is connected to.
    std::vector<Wait> waits;
    std::vector<PeerOperation>
        near_misses;  // Unreceived messages that differ in one way from what it waits for.
    std::vector<Communicator> communicators;
    std::vector<Rail> rails;
    Wait poll;  // The call that it answered from, if that only tests. It has no needs.
    Effort effort;
    bool checked = false;  // It has the `check` setting.
    bool held = false;     // It waits only because the checker takes a call at its strictest.
};

// A rank's latest collective calls, for the launcher to compare with the other ranks'. It is sent at
// MPI_Finalize, unless the rank has had an error.
struct CollectiveLogs {
    std::uint64_t job = 0;
    std::vector<Communicator> communicators;
};

// A memfd that holds a StatusPage is attached.
struct PageOffer {};

}  // namespace hawser::job
