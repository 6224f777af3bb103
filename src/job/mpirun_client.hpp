// What every kind of real job shares: its identity, and its connection to an mpirun. A job that no mpirun
// has started has no such connection until it spawns or uses the name service. It then runs its own mpirun.
#pragma once

#include <unistd.h>

#include "job/channel.hpp"
#include "job/job.hpp"

namespace hawser::job {

// Runs this prefix's mpirun with one option, and with that socket for its standard input.
Result<pid_t> run_mpirun(const char* option, int input);
// Returns its exit status.
int await_exit(pid_t process);

class MpirunClient : public Job {
public:
    const Placement& placement() const final { return placement_; }
    const Token& secret() const final { return secret_; }
    std::vector<int> descriptors() const override;
    News collect_news() override;
    Result<> ask(const LauncherRpc& rpc) final;

protected:
    // A forked child that runs its parent's exit handlers must not speak for the rank.
    bool is_forked_child() const { return getpid() != process_; }
    // Waits for this job's own mpirun, if it has one, so that nothing is left running or still to be printed.
    void finish_own_mpirun();

    Placement placement_;
    Token secret_{};
    Channel<FromRank, ToRank> mpirun_{{}, 0};

private:
    pid_t process_ = getpid();
    pid_t own_mpirun_ = 0;
};

}  // namespace hawser::job
