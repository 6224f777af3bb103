// Sends the requests of job/launcher_rpcs.hpp, and matches the launcher's answers to them.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "base/services.hpp"
#include "job/job.hpp"

namespace hawser::spawn {

class LauncherRpcs {
public:
    // `hear_launcher` reads the job's news, and brings the answers among them to hear().
    LauncherRpcs(Progress& progress, job::Job& job, FunctionRef<void()> hear_launcher)
        : progress_(progress), job_(job), hear_launcher_(hear_launcher) {}

    // Watches the job's descriptors, as they are by now.
    Result<> listen();
    void hear(job::Answer answer);

private:
    friend class PendingRpc;

    Progress& progress_;
    job::Job& job_;
    FunctionRef<void()> hear_launcher_;
    std::vector<int> watched_;
    std::uint64_t last_ticket_ = 0;
    std::map<std::uint64_t, std::vector<job::Answer>> answers_;  // By ticket, for those still wanted.
};

// One request. It collects answers for as long as it lives.
class PendingRpc {
public:
    explicit PendingRpc(LauncherRpcs& launcher_rpcs);
    PendingRpc(PendingRpc&&) = delete;
    ~PendingRpc() { launcher_rpcs_.answers_.erase(ticket_); }

    // Waits for the first answer. A refusal is an error.
    Result<job::Answer> run(decltype(job::LauncherRpc::what) what);
    const std::vector<job::Answer>& answers() const { return answers_; }

private:
    LauncherRpcs& launcher_rpcs_;
    std::uint64_t ticket_;
    const std::vector<job::Answer>& answers_;
};

}  // namespace hawser::spawn
