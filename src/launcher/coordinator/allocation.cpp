#include "launcher/coordinator/allocation.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "job/foreign/ancestors.hpp"
#include "job/foreign/detection.hpp"
#include "job/protocol.hpp"
#include "job/variables.hpp"
#include "launcher/agent/program.hpp"
#include "launcher/coordinator/slurm_lists.hpp"
#include "launcher/environment.hpp"
#include "launcher/tree/schedulers.hpp"

namespace hawser::launcher {
namespace {

using job::variable;
using job::foreign::launcher_variable;

constexpr const char* job_nodes = "SLURM_JOB_NODELIST";

Error bad_variable(const char* name, std::string_view problem) {
    return {Fault::invalid, fmt::format("cannot take the hosts from {}: {}", name, problem)};
}

Result<std::vector<std::string>> nodes_in(const char* name) {
    auto nodes = expand_node_list(variable(name));
    if (!nodes) return bad_variable(name, nodes.error().message);
    for (const std::string& node : *nodes)
        if (const auto checked = check_host_name(node); !checked)
            return bad_variable(name, checked.error().message);
    return nodes;
}

Result<HostList> slurm_hosts(const char* nodes_name, const char* counts_name) {
    const auto nodes = nodes_in(nodes_name);
    if (!nodes) return nodes.error();
    const auto counts = expand_counts(variable(counts_name));
    if (!counts) return bad_variable(counts_name, counts.error().message);
    if (counts->size() != nodes->size())
        return bad_variable(counts_name, fmt::format("it has counts for {} nodes, and {} has {}",
                                                     counts->size(), nodes_name, nodes->size()));
    HostList hosts;
    for (std::size_t i = 0; i < nodes->size(); ++i) hosts.push_back({(*nodes)[i], (*counts)[i]});
    return hosts;
}

// "a 4 b 2".
Result<HostList> lsf_hosts(const char* name) {
    const auto words = split(variable(name), ' ');
    if (words.size() % 2 != 0) return bad_variable(name, "each host must be followed by its number of slots");
    std::string list;
    for (std::size_t i = 0; i < words.size(); i += 2) list += fmt::format("{}:{},", words[i], words[i + 1]);
    auto hosts = parse_hosts(list);
    return hosts ? hosts : bad_variable(name, hosts.error().message);
}

// Slurm numbers the steps of a batch script and of salloc's shell from the top of 32 bits.
bool is_task_of_srun() {
    const auto step = parse_integer(launcher_variable("SLURM_STEP_ID"));
    return step && *step >= 0 && *step < 0xfffffff0;
}

Scheduler scheduler_of_job() {
    const auto all_set = [](auto... names) { return (!variable(names).empty() && ...); };
    if (all_set("SLURM_JOB_ID", job_nodes)) return Scheduler::slurm;
    if (all_set("PBS_ENVIRONMENT", "PBS_JOBID", "PBS_NODEFILE")) return Scheduler::pbs;
    if (all_set("LSB_JOBID")) return Scheduler::lsf;
    return all_set("SGE_ROOT", "JOB_ID", "PE_HOSTFILE") ? Scheduler::grid_engine : Scheduler::none;
}

}  // namespace

Result<HostList> allocated_hosts() {
    if (!launcher_variable(job::socket_variable).empty()) return HostList{};
    const bool is_shell_of_srun = is_task_of_srun() && !variable("SLURM_PTY_PORT").empty();
    if (is_shell_of_srun) return slurm_hosts("SLURM_STEP_NODELIST", "SLURM_STEP_TASKS_PER_NODE");
    if (is_task_of_srun() || job::foreign::is_one_of_several()) return HostList{};
    if (!variable(job_nodes).empty())
        return slurm_hosts(job_nodes, variable("SLURM_TASKS_PER_NODE").empty() ? "SLURM_JOB_CPUS_PER_NODE"
                                                                               : "SLURM_TASKS_PER_NODE");
    if (!variable("PBS_NODEFILE").empty()) return read_host_file(std::string(variable("PBS_NODEFILE")));
    if (!variable("LSB_MCPU_HOSTS").empty()) return lsf_hosts("LSB_MCPU_HOSTS");
    for (const char* name : {"LSB_DJOB_HOSTFILE", "PE_HOSTFILE"})
        if (!variable(name).empty()) return read_host_file(std::string(variable(name)));
    return HostList{};
}

Result<> reach_through_scheduler(Reach& reach) {
    const Scheduler scheduler = scheduler_of_job();
    if (!reach.may_use_scheduler || !reach.launch_agent.empty() || scheduler == Scheduler::none) return {};
    std::vector<std::string> nodes;
    if (scheduler == Scheduler::slurm) {
        auto listed = nodes_in(job_nodes);
        if (!listed) return listed.error();
        nodes = std::move(*listed);
    } else {
        // Torque, for one, has PBS's variables and not its launcher.
        if (Program program; find_program({{launcher_of(scheduler)}, own_environment(), ""}, program))
            return {};
        const auto hosts = allocated_hosts();
        if (!hosts) return hosts.error();
        for (const HostEntry& host : *hosts) nodes.push_back(host.name);
        reach.fan_out = job::most_ranks;  // These launchers are for the job's first host.
    }
    std::ranges::sort(nodes, {}, lower_case);
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    reach.scheduler = scheduler;
    reach.allocated_nodes = std::move(nodes);
    // A task waits for the scheduler, which may be busy, and for the node's prolog.
    if (!reach.timeout_is_given) reach.timeout_milliseconds = 120'000;
    return {};
}

}  // namespace hawser::launcher
