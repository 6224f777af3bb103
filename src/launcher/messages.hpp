// All that passes between the coordinator, which decides for the whole job, and the agent that runs
// a host's ranks. The two share nothing else.
#pragma once

#include <array>
#include <csignal>
#include <cstdint>
#include <set>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "job/channel.hpp"
#include "job/protocol.hpp"
#include "launcher/diagnosis/views.hpp"
#include "launcher/host_map.hpp"
#include "launcher/placement/notices.hpp"

namespace hawser::launcher {

enum class Stream : std::uint8_t { output, error };

// What mpirun's own standard streams are, so that the ranks' can be alike.
struct Console {
    bool terminal_input = false;
    std::array<bool, 2> terminal_output{};  // By Stream.
    bool one_file = false;                  // Output and error lead to the same file.
    bool merged = false;                    // A rank has one stream for both.
    std::uint16_t rows = 0;
    std::uint16_t columns = 0;
};

struct Application {
    std::vector<std::string> command;
    std::vector<std::string> environment;
    std::string directory;               // Empty for the agent's own.
    std::vector<std::string> folders{};  // Searched first for the program.
    std::string origin{};                // Searched last. Empty for the agent's directory.
    std::vector<std::string> unsent{};   // Variables that other hosts take from their own logins.
};

// What counts as a failure, and how the job is then ended. Only the coordinator needs it.
struct ExitPolicy {
    bool heeds_exit_codes = true;
    bool heeds_spawned_codes = true;
    bool needs_finalize = true;
    int failure_signal = SIGTERM;
    int timeout_signal = SIGTERM;
};

// Where a rank runs, and what. See tree/invitation.hpp for nodes.
struct Assignment {
    int node = 0;
    std::uint32_t application = 0;
};

// Starts a job, once its nodes have arrived. Other messages number the processes of all jobs in one
// sequence, in which this job's ranks start at `first`.
struct Launch {
    std::uint64_t job_id = 0;
    job::Token secret{};  // Left out between hosts, which have it from their invitations.
    int first = 0;
    int universe_size = 1;
    bool may_spread = false;
    std::string parent_port;
    placement::Policy placement;
    bool redirect = true;
    bool show_map = false;
    Console console;
    std::vector<Application> applications;
    std::vector<Assignment> ranks;
    std::vector<int> input_ranks;             // Those that get standard input, in order.
    std::vector<std::string> names;           // By node.
    std::string directory;                    // mpirun's, for the other hosts.
    std::vector<std::string> host_variables;  // Those that each host takes from its own login.
    int node = 0;                             // The receiver's.
    bool fault_tolerant = false;
    bool reported = false;
    bool traced = false;
    bool held = false;  // The ranks wait in MPI_Init for Release, while a debugger attaches to them.
    bool any_host_has_rdma = false;
    int gpus_per_rank = 0;    // Zero lets every rank see all of its host's.
    bool needs_gpus = false;  // A host without any is then an error.
    ExitPolicy exit_policy;
    std::size_t stuck_seconds = 0;  // The setting. Only the coordinator needs it.

    int size() const { return static_cast<int>(ranks.size()); }
    bool has(int process) const { return process >= first && process - first < size(); }
    bool spawned() const { return first != 0; }
    std::set<int> input_nodes() const {
        std::set<int> nodes;
        for (const int rank : input_ranks) nodes.insert(ranks[rank].node);
        return nodes;
    }
    static auto fields(auto& self) {
        return std::tie(self.job_id, self.secret, self.first, self.universe_size, self.may_spread,
                        self.parent_port, self.placement, self.redirect, self.show_map, self.console,
                        self.applications, self.ranks, self.input_ranks, self.names, self.directory,
                        self.host_variables, self.node, self.fault_tolerant, self.reported, self.traced,
                        self.held, self.any_host_has_rdma, self.gpus_per_rank, self.needs_gpus);
    }
};

struct Release {};

// For the input ranks. No bytes means end of file. The next is sent only when all their hosts have said
// InputTaken.
struct Input {
    std::string bytes;
};

// Whoever reads mpirun's output is behind, or has caught up.
struct PauseOutput {
    bool paused = false;
};

struct Signal {
    int number = 0;
};

// Signal the ranks now, and kill whatever is left after the grace.
struct End {
    int signal = 0;
    std::int64_t grace_milliseconds = 0;
};

// No job will follow, so the agent ends with its ranks. End means this too.
struct Close {};

// Kill the spawned job whose ranks start there.
struct Cancel {
    int first = 0;
};

// A rank's business card, for one of its starts of MPI.
struct CardOf {
    int round = 0;
    int rank = 0;
    std::string bytes{};
};

// A node asks for the cards that its ranks have come to need, without their bytes. The answers go to it
// alone.
struct CardsWanted {
    int first = 0;
    int node = 0;
    std::vector<CardOf> cards;
};

struct CardsFound {
    int first = 0;
    int node = 0;
    std::vector<CardOf> cards;
};

// A rank has exited after that many starts of MPI, and others have sessions in a later one.
struct Absent {
    int first = 0;
    int rank = 0;
    int rounds = 0;
};

struct Reply {
    int process = 0;
    job::Answer answer;
};

// Nanoseconds on mpirun's clock. Each host answers in the name of one of its ranks.
struct ClockQuery {
    std::int64_t asked = 0;
};

struct ClockReading {
    std::int64_t asked = 0;
    std::int64_t answered = 0;  // On the host's.
};

using ToAgent = std::variant<Launch, Input, PauseOutput, Signal, End, Close, Cancel, job::Death, CardsFound,
                             Absent, Reply, Survey, ClockQuery, Release>;

// No bytes means that the stream has closed.
struct Output {
    Stream stream = Stream::output;
    std::string bytes;
};

struct Joined {};

// The process that joined has gone without finishing. It may not be the one that the agent started.
struct Disconnected {};

// The process that the agent started has ended. All that it told the agent comes before this.
struct Exited {
    int code = 0;
    int signal = 0;
};

// Why a spawned job's rank could not be started. Exited follows all the same.
struct NotStarted {
    std::string text;
};

struct RankEvent {
    int rank = 0;
    std::variant<Output, Joined, job::Notify, job::Abort, job::Finish, job::Began, CardOf, job::LauncherRpc,
                 Disconnected, NotStarted, Exited, job::CollectiveLogs, Crashed, job::Profile, ClockReading,
                 job::Finding, job::HoldsMet>
        what;
    static auto fields(auto& self) { return std::tie(self.rank, self.what); }
};

struct InputTaken {
    bool wants_more = true;  // False once all the host's input ranks have closed their input.
};

// A host's processes of the first job, for debuggers.
struct Started {
    struct Process {
        int rank = 0;
        int pid = 0;
    };

    std::vector<Process> processes;
    std::vector<std::string> programs;  // Their paths, by application.
};

// mpirun's exit status for a bad command line or setting.
inline constexpr int usage_status = 2;

// Why a job cannot start or go on: mpirun's exit status, and its line after "hawser: ".
struct Failure {
    int status = 1;
    std::string text;
};

// The agent's last message: nothing of the job is left on its host.
struct Done {};

// These three come from the tree's nodes themselves.
struct Arrived {
    int node = 0;
    std::string identity;
    bool has_rdma = false;
};

// A node that was added for a spawned job will never arrive.
struct Unreached {
    int node = 0;
    std::string text;
};

struct NodeNotice {
    int node = 0;
    job::Notify what;
};

using FromAgent = std::variant<RankEvent, InputTaken, HostMap, Failure, Done, Arrived, Unreached, NodeNotice,
                               Stalled, Surveyed, placement::PlacementNotice, Started, CardsWanted, Summons>;

inline constexpr std::size_t largest_frame = 256 << 20;
using ChannelToAgent = job::Channel<ToAgent, FromAgent>;
using ChannelToRank = job::Channel<job::ToRank, job::FromRank>;
using ChannelToCoordinator = job::Channel<FromAgent, ToAgent>;

}  // namespace hawser::launcher
