// Who this process is, who its peers are, and how it reaches the launcher.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/counters.hpp"
#include "base/result.hpp"
#include "job/protocol.hpp"

namespace hawser::job {

class Job {
public:
    virtual ~Job() = default;

    virtual const Placement& placement() const = 0;

    // What every process of the job holds, and nobody else.
    virtual const Token& secret() const = 0;

    // Lets the other ranks have this one's card. Only under another launcher does it wait for theirs, so
    // there all ranks call it, or none.
    virtual Result<> publish_card(std::string_view own) = 0;
    // That rank's card, if it can be had at once. Otherwise it comes as news, when the rank has published it.
    virtual std::optional<PeerCard> ask_for_card(int rank) = 0;

    // An initially empty memfd that all of `host_ranks` share, or -1. The job keeps owning it.
    virtual int shared_memory() const = 0;

    // One of these is readable when the launcher has something to say. They change with news and requests.
    virtual std::vector<int> descriptors() const = 0;
    // Reads what the launcher has said, without blocking.
    virtual News collect_news() = 0;
    // The answer comes as news. A job that has no launcher starts one.
    virtual Result<> ask(const LauncherRpc& launcher_rpc) = 0;

    // An agent diagnoses its ranks and collects their profiles. Its questions come as news.
    virtual bool has_agent() const { return false; }
    // Whether what the agent hears can set the job's exit status, which under another launcher it cannot.
    virtual bool agent_sets_status() const { return false; }
    // It may block. A copy of the `attachment` descriptor, if there is one, travels with the message.
    virtual void tell_agent(const FromRank& /*message*/, int /*attachment*/) {}
    void tell_agent(const FromRank& message) { tell_agent(message, -1); }

    // Printed once per job, however many ranks say the same.
    virtual void notify(const Notice& notice) = 0;
    // Ends the whole job. `reason` completes the line "hawser: rank 3 ...". A signal handler may call it,
    // whatever it has interrupted, so it allocates nothing and needs no lock of Hawser's.
    [[noreturn]] virtual void abort(int status, std::string_view reason) = 0;
    // The first step of `abort`, for a caller that has more to do once the job's end is certain.
    virtual void announce_abort(int /*status*/, std::string_view /*reason*/) {}
    // Tells the launcher that this rank has finalised, so its exit is no failure.
    virtual void finish(const Counters& counters) = 0;
    // Where MPI starts again in a process that has finished this job.
    virtual Result<std::unique_ptr<Job>> join_again();
};

// The job that started this process, or a job of one where nothing did.
Result<std::unique_ptr<Job>> join();

inline Result<std::unique_ptr<Job>> Job::join_again() { return join(); }

}  // namespace hawser::job
