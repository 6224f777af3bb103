// The agent's side of job/protocol.hpp, for one job's ranks on this host.
//
// One process at a time holds a rank. Another that asks while the holder lives, such as its child,
// is told to be a job of one. One that asks afterwards, as the next line of a script does, starts
// the rank's next round: a new job among the same ranks, with new shared memory.
#pragma once

#include <sys/types.h>
#include <algorithm>

#include <map>

#include "job/rank_listener.hpp"
#include "launcher/diagnosis/monitor.hpp"
#include "launcher/messages.hpp"

namespace hawser::launcher {

class RankServer final : private job::RankListener::Owner {
public:
    RankServer(ChannelToCoordinator& coordinator, const Launch& launch, Monitor& monitor);

    const std::vector<int>& ranks() const { return placement_.host_ranks; }

    // Whether a process that has joined as that rank still lives, and how often one has joined.
    bool is_held(int rank) const;
    // The process that is in MPI as that rank, or 0.
    pid_t process_in_mpi(int rank) const;
    std::size_t rounds_of(int rank) const { return rank_entries_.at(rank).rounds; }

    // The ranks are bound within this many CPUs, which may be fewer than the agent has.
    void confine_to(std::size_t cpus) {
        placement_.usable_cores = std::min(placement_.usable_cores, static_cast<int>(cpus));
    }

    // One for each of ranks(), or none.
    void describe_localities(const std::vector<job::Locality>& localities) {
        for (std::size_t index = 0; index < localities.size(); ++index)
            localities_[ranks()[index]] = localities[index];
    }

    Result<> listen();
    static std::string socket_name(std::uint64_t job_id, pid_t agent);
    // Adds the variables that lead a process here, but for its rank.
    void advertise(std::vector<std::string>& environment) const;

    void watch(Poller& poller);
    // Forwards all that the rank has said so far.
    void hear_out(int rank);
    void announce(const job::Death& death);
    void announce(const Absent& absent);
    void hand_out(const CardOf& card);
    void pass_on(int rank, const job::ToRank& message);

private:
    struct RankEntry {
        int application = 0;
        std::optional<ChannelToRank> channel;
        pid_t holder = 0;
        std::size_t rounds = 0;
        bool unfinished = false;
        bool gave_card = false;
    };

    Result<> admit(const job::RankListener::Arrival& arrival) override;
    void fail(const Error& error) override { coordinator_.send(Failure{1, error.message}); }
    void publish(int rank, const std::string& bytes);
    void find_card(int asker, int rank);
    void tell_absence(RankEntry& entry, const Absent& absent) const;
    void tell_monitor(int rank, job::FromRank& message);

    ChannelToCoordinator& coordinator_;
    const Launch& launch_;
    Monitor& monitor_;
    job::Placement placement_;  // What all the ranks here have in common.
    std::optional<job::RankListener> listener_;
    std::string name_;
    std::map<int, RankEntry> rank_entries_;
    std::map<int, job::Locality> localities_;  // By rank.
    std::vector<job::Death> deaths_;           // For ranks that have yet to join.
    std::vector<Absent> absences_;
    // By round and rank: the cards that have come here, and the ranks that wait for others.
    std::map<std::pair<int, int>, std::string> cards_;
    std::map<std::pair<int, int>, std::vector<int>> askers_;
    std::vector<CardOf> unasked_;
};

}  // namespace hawser::launcher
