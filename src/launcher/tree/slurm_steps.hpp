// mpirun's steps of a Slurm job. One covers all of the first job's nodes, since Slurm gives a job's GPUs, and
// Slingshot's virtual network, to a step as a whole. Only a spawn to further nodes starts another.
#pragma once

#include <list>
#include <set>

#include "launcher/tree/login.hpp"

namespace hawser::launcher {

class SlurmSteps {
public:
    struct Step {
        std::set<std::string> nodes;
        std::unique_ptr<Login> srun;
    };

    explicit SlurmSteps(const Invitation& invitation) : invitation_(invitation) {}

    Result<> summon(const Summons& summons);
    void watch(Poller& poller);
    // A step whose srun has ended, if there is one. SIGCHLD tells when to ask.
    std::optional<Step> take_ended();
    // Lets the tasks go that were never summoned.
    void end_input();
    bool running() const;

private:
    bool covers(const std::string& node) const;
    Result<> start_step();

    const Invitation& invitation_;
    std::list<Step> steps_;
};

}  // namespace hawser::launcher
