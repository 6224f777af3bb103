#include "launcher/tree/srun.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace hawser::launcher {
namespace {

// srun reads its options from the environment too. These begin the names of those that shape the user's
// tasks, or would come between the relay and its streams. The ranks still get them, from mpirun.
constexpr std::array<std::string_view, 24> unwanted{"SLURM_NTASKS",        "SLURM_NPROCS",
                                                    "SLURM_CPUS_PER_",     "SRUN_CPUS_PER_",
                                                    "SLURM_TRES_PER_TASK", "SLURM_GPUS_PER_TASK",
                                                    "SLURM_CPU_BIND",      "SLURM_MEM_BIND",
                                                    "SLURM_GPU_BIND",      "SLURM_TRES_BIND",
                                                    "SLURM_DIST",          "SLURM_HINT",
                                                    "SLURM_EXACT",         "SLURM_EXCLUSIVE",
                                                    "SLURM_HOSTFILE",      "SLURM_LABELIO",
                                                    "SLURM_STD",           "SRUN_INPUT",
                                                    "SRUN_OUTPUT",         "SRUN_ERROR",
                                                    "SLURM_BCAST",         "SLURM_THREADS_PER_CORE",
                                                    "SLURM_REMOTE_CWD",    "SLURM_ARBITRARY_NODELIST"};

bool is_unwanted(const std::string& entry) {
    return std::any_of(unwanted.begin(), unwanted.end(),
                       [&](std::string_view start) { return entry.starts_with(start); });
}

// A host file may give the full name of a node that Slurm knows by its first label.
std::optional<std::string> node_named(const std::string& host, const std::vector<std::string>& nodes) {
    const std::string name = lower_case(host);
    for (const std::string& wanted : {name, name.substr(0, name.find('.'))})
        for (const std::string& node : nodes)
            if (lower_case(node) == wanted) return node;
    return std::nullopt;
}

}  // namespace

std::optional<Application> srun_for(const Invitation& invitation, const std::vector<std::string>& arguments) {
    const auto node = node_named(invitation.names[invitation.node], invitation.reach.slurm_nodes);
    if (!node) return std::nullopt;
    // All of the job's share of the node, beside any other step, and no word of PMI.
    Application srun{
        {"srun", "--nodes=1", "--ntasks=1", "--nodelist=" + *node, "--whole", "--overlap", "--cpu-bind=none",
         "--mpi=none", "--export=ALL", "--chdir=/", "--quiet", "--job-name=hawser", invitation.own_path},
        invitation.environment,
        {}};
    srun.command.insert(srun.command.end(), arguments.begin(), arguments.end());
    std::erase_if(srun.environment, is_unwanted);
    return srun;
}

std::vector<std::string> slurm_node_variables() {
    return {"SLURMD_NODENAME",      "SLURM_CPUS_ON_NODE", "SLURM_GPUS_ON_NODE", "CUDA_VISIBLE_DEVICES",
            "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"};
}

}  // namespace hawser::launcher
