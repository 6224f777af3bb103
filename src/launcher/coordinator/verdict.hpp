// The exit policy: which events end a job, and which failure mpirun reports.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "launcher/messages.hpp"

namespace hawser::launcher {

class Verdict {
public:
    explicit Verdict(const Launch& launch) : launch_(launch), ranks_(launch.size()) {}

    void joined(int rank);
    void began(int rank, bool has_world);
    void finished(int rank);
    void aborted(int rank, const job::Abort& abort);
    void crashed(int rank, const Crashed& crash) { ranks_[rank].backtrace = crash.backtrace; }
    void disconnected(int rank);
    // Returns what to tell the user, if this is a death that the job outlives.
    std::optional<std::string> exited(int rank, const Exited& how);
    // Whether the rank has left without MPI_Finalize where the policy allows that.
    bool left_unfinished(int rank) const { return ranks_[rank].excused; }
    // The ranks that have exited without a start of MPI in which others have only sessions, once each.
    std::vector<Absent> take_absences();
    // The user has sent the ranks a signal that ends them, so their deaths are not their fault.
    void interrupted(int signal) { interruption_ = signal; }
    // A failure of the job as a whole. One without text is not printed.
    void fail(Failure failure);

    // A rank has vanished, and the status of the process that was started for it may yet say why.
    bool awaits_status() const { return suspect_.has_value(); }
    void stop_waiting();

    bool outlives_deaths() const { return launch_.fault_tolerant && !doomed_ && interruption_ == 0; }
    bool must_end() const { return doomed_ && !suspect_; }
    const std::optional<Failure>& first_failure() const {
        return first_ || any_finished_ ? first_ : first_death_;
    }

    // "rank 3", or "rank 3 on node07" in a job that has other hosts.
    std::string name(int rank) const;

private:
    struct Rank {
        int rounds = 0;  // How often it has joined.
        bool unfinished = false;
        bool excused = false;
        std::string backtrace;
    };

    Failure unfinished_exit(int rank) const;
    std::optional<Failure> failure_in(int rank, const Exited& how) const;
    void record(Failure failure);
    Failure unless_interrupted(Failure failure) const;
    void check_for_absentee();

    const Launch& launch_;
    std::vector<Rank> ranks_;
    int world_rounds_ = 0;             // The most that a rank had joined when it called MPI_Init,
    int most_joined_ = 0;              // and that rank.
    int session_rounds_ = 0;           // The most that one had joined when it began a session.
    std::multimap<int, int> exited_;   // By their rounds, the ranks that have not been called absent.
    std::optional<int> least_joined_;  // Of those that have exited.
    std::optional<int> suspect_;
    std::optional<Failure> first_;
    std::optional<Failure> first_death_;  // One that was outlived counts only if no rank finishes.
    bool any_finished_ = false;
    int interruption_ = 0;
    bool doomed_ = false;
};

}  // namespace hawser::launcher
