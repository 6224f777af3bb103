// What agents tell the coordinator of their ranks, and the coordinator tells `hawser ps`.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "job/launcher_rpcs.hpp"
#include "job/rank_status.hpp"
#include "launcher/tree/invitation.hpp"

namespace hawser::launcher {

enum class Activity : std::uint8_t {
    starting,   // It has not come out of MPI_Init, and may never call it.
    computing,  // Outside MPI for a while.
    calling,    // In and out of MPI.
    waiting,    // In one call for a while.
    stopped,    // By a signal or a debugger.
    finalized,
};

struct RankView {
    int process = 0;
    int pid = 0;
    Activity activity = Activity::starting;
    std::int64_t milliseconds = 0;  // For which it has been at that, at least.
    std::string procedure;          // Of its latest call.
    std::uint64_t calls_per_second = 0;
    job::RankStatus status;  // Empty unless it answered.

    // The coordinator adds these.
    int rank = 0;
    std::string host;
    std::string spawned;  // Its program, if it is not of the first job.
};

struct JobView {
    std::vector<std::string> command;
    std::int64_t milliseconds = 0;  // Since mpirun started.
    int running = 0;
    std::vector<RankView> ranks;  // By process. Fewer than are running, if a host was slow to answer.
    Reach reach{};                // For `hawser attach` to log in as mpirun did.
};

// To every agent. Those that have ranks answer with Surveyed.
struct Survey {
    job::Question question;
};

struct Surveyed {
    std::uint64_t serial = 0;
    std::vector<RankView> ranks;
};

// How many ranks a node has if all of them are waiting, or else none. Sent when that changes.
struct Stalled {
    int node = 0;
    int ranks = 0;
};

// Comes before the rank's Disconnected and Exited.
struct Crashed {
    std::string backtrace;  // Lines that each start with a newline.
};

}  // namespace hawser::launcher
