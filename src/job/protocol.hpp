// What a rank and its host's agent say to each other. The agent speaks first, so it is the
// dialler of job/handshake.hpp: Challenge has its hello, Hello the rank's answer, and Welcome its
// confirmation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "base/counters.hpp"
#include "base/notices.hpp"
#include "job/finding.hpp"
#include "job/handshake.hpp"
#include "job/launcher_rpcs.hpp"
#include "job/locality.hpp"
#include "job/rank_layout.hpp"
#include "job/rank_status.hpp"

namespace hawser::job {

// The socket is an abstract one, named without its leading zero byte.
inline constexpr const char* socket_variable = "HAWSER_JOB_SOCKET";
inline constexpr const char* secret_variable = "HAWSER_JOB_SECRET";
inline constexpr const char* rank_variable = "HAWSER_JOB_RANK";
inline constexpr const char* size_variable = "HAWSER_JOB_SIZE";  // For scripts.
// Makes mpirun serve the process at the other end of its standard input.
inline constexpr const char* singleton_option = "--serve-this-process";

inline constexpr std::uint32_t protocol_version = 8;
inline constexpr int most_ranks = 1 << 20;
inline constexpr int most_ranks_on_host = 4096;
// A notice or an abort's reason is cut to this length.
inline constexpr std::size_t longest_text = 8 << 10;
inline constexpr std::size_t largest_frame_from_caller = 1 << 10;
inline constexpr std::size_t largest_frame_from_rank = 16 << 20;
inline constexpr std::size_t largest_frame_to_rank = 256 << 20;
inline constexpr std::size_t largest_card = 8 << 10;

struct Placement {
    std::uint64_t job_id = 0;
    int rank = 0;
    int size = 1;
    int application = 0;             // Which of an MPMD command's programs this is.
    std::vector<int> host_ranks{0};  // The ranks on this host, ascending.
    int usable_cores = 1;            // What those ranks share, after cpusets and CPU quotas.
    RankLayout layout{};
    bool any_host_has_rdma = false;  // As far as sysfs tells. Every rank has the same answer.
    int universe_size = 1;           // The slots that the job and those that it spawns have.
    bool may_spread = false;         // Whether there are other hosts for jobs that it spawns.
    std::string parent_port{};       // Where the processes that spawned this job wait, if any did.
    bool reported = false;           // Whether mpirun was given --report.
    bool traced = false;             // Whether mpirun was given --trace.
    Locality described_locality{};   // Unknown, unless hwloc's variables describe the host.
    int common_ancestor = 0;         // The nearest process above all of this host's ranks, if it is known.
    int watched_peer = -1;  // A rank whose death nobody would report, so that this one must watch for it.
};

struct Challenge {
    std::uint32_t version = protocol_version;
    Handshake::Message hello;
};

// The terms of the answer are the rank's number.
struct Hello {
    int rank() const { return static_cast<int>(answer.listener.terms); }

    Handshake::Message answer;
};

// The host's memfd is attached, unless another process holds the rank.
struct Welcome {
    Handshake::Message confirmation;
    bool rank_is_taken = false;
    Placement placement;
    // All but the last two, which the rank finds for itself.
    static auto fields(auto& self) {
        auto& place = self.placement;
        return std::tie(self.confirmation, self.rank_is_taken, place.job_id, place.rank, place.size,
                        place.application, place.host_ranks, place.usable_cores, place.layout,
                        place.any_host_has_rdma, place.universe_size, place.may_spread, place.parent_port,
                        place.reported, place.traced, place.described_locality);
    }
};

// Takes the handshake's place where a process has started mpirun itself, on a socket of their own.
struct SingletonHello {
    std::uint32_t version = protocol_version;
    std::uint64_t job_id = 0;
    Token secret{};
};

struct Notify {
    Notice notice{};
};

struct Abort {
    int status = 0;
    std::string reason;
};

struct Finish {
    std::vector<std::uint64_t> counters;  // Empty unless the `stats` setting is on.
};

// MPI has started in the rank. If it has the world model, it needs every other rank to start too.
struct Began {
    bool has_world = false;
};

// Answered with a PeerCard, once that rank has sent its BusinessCard.
struct CardQuery {
    int rank = 0;
};

struct BusinessCard {
    std::string bytes;
};

// A profile::Part, which agents pass on unread.
struct Profile {
    std::string encoded;
};

// Challenge, Welcome and Hello come first, as in the Greeting channels of job/rank_listener.hpp.
using ToRank = std::variant<Challenge, Welcome, Death, PeerCard, Answer, Question>;
using FromRank =
    std::variant<Hello, Notify, Abort, Finish, BusinessCard, LauncherRpc, SingletonHello, PageOffer,
                 RankStatus, CollectiveLogs, Profile, CardQuery, Began, Finding, HoldsMet>;

}  // namespace hawser::job
