#include "launcher/tree/schedulers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "job/variables.hpp"
#include "launcher/tree/login.hpp"

namespace hawser::launcher {
namespace {

using job::variable;

// srun reads its options from the environment too. These begin the names of those that would bind a relay or
// come between it and its streams, and of those that shape the user's tasks. The ranks still get them all,
// from mpirun.
constexpr std::array<std::string_view, 14> meddling{
    "SLURM_CPU_BIND",  "SLURM_MEM_BIND", "SLURM_GPU_BIND",   "SLURM_TRES_BIND", "SLURM_EXACT",
    "SLURM_EXCLUSIVE", "SLURM_LABELIO",  "SLURM_STD",        "SRUN_INPUT",      "SRUN_OUTPUT",
    "SRUN_ERROR",      "SLURM_BCAST",    "SLURM_REMOTE_CWD", "SLURM_WAIT"};
constexpr std::array<std::string_view, 11> shaping{"SLURM_NTASKS",
                                                   "SLURM_NPROCS",
                                                   "SLURM_CPUS_PER_",
                                                   "SRUN_CPUS_PER_",
                                                   "SLURM_TRES_PER_TASK",
                                                   "SLURM_GPUS_PER_TASK",
                                                   "SLURM_DIST",
                                                   "SLURM_HINT",
                                                   "SLURM_HOSTFILE",
                                                   "SLURM_THREADS_PER_CORE",
                                                   "SLURM_ARBITRARY_NODELIST"};

void drop_variables(Application& srun, std::span<const std::string_view> starts) {
    std::erase_if(srun.environment, [&](const std::string& entry) {
        return std::ranges::any_of(starts, [&](std::string_view start) { return entry.starts_with(start); });
    });
}

// Slurm says so in every job's environment, from release 23.11. Such a step has one task on each node, with
// all that the job holds there, and keeps no other step waiting.
bool has_launcher_steps() {
    return variable("OMPI_MCA_plm_slurm_args").find("--external-launcher") != std::string_view::npos;
}

// With no binding, and no word of PMI.
Application plain_srun(const Invitation& invitation) {
    Application srun{{"srun", "--cpu-bind=none", "--mpi=none", "--export=ALL", "--chdir=/", "--quiet",
                      "--job-name=hawser"},
                     invitation.environment,
                     {}};
    drop_variables(srun, meddling);
    return srun;
}

void append(Application& application, const std::vector<std::string>& words) {
    application.command.insert(application.command.end(), words.begin(), words.end());
}

}  // namespace

// A host file may give the full name of a node that the scheduler knows by its first label.
std::optional<std::string> allocated_name(const Reach& reach, const std::string& host) {
    for (const std::string& wanted : {host, host.substr(0, host.find('.'))}) {
        const auto node = std::ranges::lower_bound(reach.allocated_nodes, lower_case(wanted), {}, lower_case);
        if (node != reach.allocated_nodes.end() && lower_case(*node) == lower_case(wanted)) return *node;
    }
    return std::nullopt;
}

const char* launcher_of(Scheduler scheduler) {
    constexpr std::array programs{"ssh", "srun", "pbs_tmrsh", "blaunch", "qrsh"};
    return programs.at(static_cast<std::size_t>(scheduler));
}

Application task_on(const std::string& node, const Invitation& invitation,
                    const std::vector<std::string>& words) {
    const Scheduler scheduler = invitation.reach.scheduler;
    Application task{{launcher_of(scheduler)}, invitation.environment, {}};
    if (scheduler == Scheduler::slurm) {
        task = plain_srun(invitation);
        drop_variables(task, shaping);
        drop_variables(task, std::array<std::string_view, 1>{"SLURM_GPUS"});
        append(task,
               {"--whole", "--overlap", "--nodes=1", "--ntasks=1", "--gres=none", "--nodelist=" + node});
    } else if (scheduler == Scheduler::grid_engine) {
        append(task, {"-inherit", "-nostdin", "-V", node});
    } else {
        append(task, {"-n", node});
    }
    const bool has_shell = scheduler == Scheduler::lsf || scheduler == Scheduler::grid_engine;
    for (const std::string& word : words) task.command.push_back(has_shell ? quoted_for_shell(word) : word);
    return task;
}

// The variable may list types, as in "a100:2,v100:1".
int gpus_per_slurm_task() {
    if (variable("SLURM_JOB_ID").empty()) return 0;
    std::int64_t count = 0;
    for (const std::string_view kind : split(variable("SLURM_GPUS_PER_TASK"), ','))
        count +=
            std::clamp<std::int64_t>(parse_integer(kind.substr(kind.rfind(':') + 1)).value_or(0), 0, 1024);
    return count == 0 && !variable("SLURM_NTASKS_PER_GPU").empty() ? 1 : static_cast<int>(count);
}

bool step_needs_all_nodes() {
    return !has_launcher_steps() && (!variable("SLURM_GPUS").empty() || gpus_per_slurm_task() != 0);
}

Application step_over(const std::vector<std::string>& nodes, const Invitation& invitation) {
    Application srun = plain_srun(invitation);
    append(srun, {fmt::format("--nodes={}", nodes.size()), "--kill-on-bad-exit=1", "--wait=0"});
    append(srun, {has_launcher_steps() ? "--external-launcher" : "--whole"});
    // Slurm 22.05 refuses a step that may overlap, or gives it too few GPUs, if the job has --gpus.
    if (!has_launcher_steps() && variable("SLURM_GPUS").empty()) append(srun, {"--overlap"});
    if (!has_launcher_steps() && gpus_per_slurm_task() != 0) {
        // An ordinary step gets GPUs for each of its tasks, so it has the job's own tasks, and all but the
        // first on each node exit at once. Without these variables that one sees all of its node's.
        drop_variables(srun, std::array<std::string_view, 3>{"SLURM_GPUS_PER_TASK", "SLURM_TRES_PER_TASK",
                                                             "SLURM_NTASKS_PER_GPU"});
    } else {
        drop_variables(srun, shaping);
        append(srun, {fmt::format("--ntasks={}", nodes.size()), "--ntasks-per-node=1"});
    }
    if (nodes.size() != invitation.reach.allocated_nodes.size())
        append(srun, {"--nodelist=" + joined(nodes, ",")});
    append(srun, {invitation.own_path, step_option});
    return srun;
}

std::vector<std::string> node_variables() {
    return {"SLURMD_NODENAME",      "SLURM_CPUS_ON_NODE", "SLURM_GPUS_ON_NODE", "CUDA_VISIBLE_DEVICES",
            "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK",   "SLINGSHOT_VNIS",
            "SLINGSHOT_DEVICES",    "SLINGSHOT_SVC_IDS",  "SLINGSHOT_TCS",      "PBS_NODENUM"};
}

}  // namespace hawser::launcher
