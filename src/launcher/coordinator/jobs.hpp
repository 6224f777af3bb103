// The job that mpirun was given, and those that are spawned under it. Their processes are numbered in
// one sequence, so the first job's ranks are their own numbers.
#pragma once

#include <functional>
#include <list>
#include <map>

#include "launcher/coordinator/card_directory.hpp"
#include "launcher/coordinator/plan.hpp"
#include "launcher/coordinator/verdict.hpp"
#include "launcher/tree/branches.hpp"

namespace hawser::launcher {

struct Job {
    explicit Job(Launch planned) : launch(std::move(planned)) {}
    Job(Job&&) = delete;

    Launch launch;
    Verdict verdict{launch};
    std::optional<SteadyClock::time_point> status_due;
    CardDirectory cards;
    std::vector<std::size_t> places;  // By rank: its host in the universe.
    std::vector<bool> joined = std::vector<bool>(launch.ranks.size());
    int absent = launch.size();  // Ranks that have yet to join.
    int running = launch.size();

    // Of a spawned job.
    std::optional<int> asker;  // Until there is nothing more to tell it.
    job::Answer success;
    bool cancelled = false;
};

class Jobs {
public:
    using Starter = std::function<Result<>(const Launch&)>;
    using Answerer = std::function<void(int process, const job::Answer&)>;

    Jobs(Plan& plan, const CommandLine& command_line, Branches& hosts, Starter start, Answerer answer);

    Job& first() { return started_.front(); }
    std::list<Job>& all() { return started_; }
    // Null for a number that was never given, or whose job has been forgotten.
    Job* of(int process);
    int running() const { return running_; }
    bool over() const { return running_ == 0 && waiting_.empty(); }

    // True when this was the last of the nodes that the first job waits for.
    bool note_arrival(const Arrived& arrival);
    void note_unreached(const Unreached& news);

    void spawn(int asker, std::uint64_t ticket, const job::Spawn& rpc);
    void note_joined(Job& job, int rank);
    void note_exit(Job& job, int rank, const Exited& how);
    // A spawned job that cannot start is ended alone, and the process that asked for it is told why.
    void cancel(Job& job, const std::string& reason);
    // Forgets the spawned jobs that have ended well.
    void tidy();

private:
    Result<Launch> plan_spawn(const Application& parent, const job::Spawn& rpc,
                              std::vector<std::size_t>& places, std::vector<int>& counts);
    Result<> reach_hosts_of(const Job& job);
    void start_those_ready();
    void refuse(Job& job, const std::string& reason);
    void abandon(std::list<Job>::iterator waiting, const std::string& reason);

    Plan& plan_;
    const CommandLine& command_line_;
    Branches& hosts_;
    Starter start_;
    Answerer answer_;
    std::list<Job> started_;
    std::list<Job> waiting_;                 // For hosts to answer.
    std::map<int, std::string> identities_;  // By node.
    int next_process_;
    int running_;
};

}  // namespace hawser::launcher
