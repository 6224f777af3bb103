#include "launcher/coordinator/plan.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "job/devices.hpp"
#include "job/report.hpp"
#include "launcher/coordinator/allocation.hpp"
#include "launcher/coordinator/mapping.hpp"
#include "launcher/environment.hpp"
#include "launcher/tree/schedulers.hpp"

namespace hawser::launcher {
namespace {

Console describe_console(const OutputPolicy& policy) {
    Console console;
    console.terminal_input = isatty(STDIN_FILENO) != 0;
    console.terminal_output = {isatty(STDOUT_FILENO) != 0, isatty(STDERR_FILENO) != 0};
    struct stat output {};
    struct stat error {};
    console.one_file = fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &error) == 0 &&
                       output.st_dev == error.st_dev && output.st_ino == error.st_ino;
    console.merged = policy.merges || (console.one_file && !policy.has_files());
    for (std::size_t stream = 0; stream < policy.files.size(); ++stream)
        console.terminal_output[stream] &= policy.files[stream].empty() || policy.copies;
    winsize size{};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    console.rows = size.ws_row;
    console.columns = size.ws_col;
    return console;
}

// A pattern may name several, as in OMP_*.
bool any_names(const std::vector<std::string>& patterns, std::string_view name) {
    return std::ranges::any_of(patterns, [&](std::string_view pattern) {
        return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                      : pattern == name;
    });
}

Result<std::vector<int>> input_ranks_of(const CommandLine& command_line, int size) {
    std::vector<bool> reads(size, command_line.input_for_all);
    for (const auto [first, last] : command_line.input_ranks) {
        if (last >= size)
            return Error{Fault::invalid, fmt::format("--stdin names rank {}, but the job has {}", last,
                                                     job::counted(size, "rank"))};
        std::fill(reads.begin() + first, reads.begin() + last + 1, true);
    }
    std::vector<int> ranks;
    for (int rank = 0; rank < size; ++rank)
        if (reads[rank]) ranks.push_back(rank);
    return ranks;
}

std::vector<std::string> environment_of(const Segment& segment, const CommandLine& command_line,
                                        bool on_one_host) {
    std::vector<std::string> environment = own_environment();
    std::erase_if(environment, [&](std::string_view entry) {
        const std::string_view name = entry.substr(0, entry.find('='));
        return any_names(command_line.unset, name) || any_names(segment.unset, name);
    });
    if (on_one_host)
        for (const auto& [name, value] : command_line.variables_on_one_host)
            set_variable(environment, name, value);
    for (const auto& [name, value] : command_line.variables) set_variable(environment, name, value);
    for (const auto& [name, value] : segment.variables) set_variable(environment, name, value);
    // An mpirun that a rank runs must not write over these files.
    for (const char* name : {"report", "trace"}) unset_variable(environment, setting_variable(name));
    return environment;
}

// Whether an option sets the variable for that program, or names it.
bool is_named(std::string_view name, const Segment& segment, const CommandLine& command_line) {
    const auto sets_it = [&](const auto& variable) { return variable.first == name; };
    return std::any_of(segment.variables.begin(), segment.variables.end(), sets_it) ||
           std::any_of(command_line.variables.begin(), command_line.variables.end(), sets_it) ||
           any_names(command_line.exported, name);
}

Application application_from(const Segment& segment, const CommandLine& command_line, bool on_one_host) {
    Application application{command_line.exec_agent, environment_of(segment, command_line, on_one_host),
                            segment.directory, segment.folders};
    application.command.insert(application.command.end(), segment.command.begin(), segment.command.end());
    if (!command_line.launches) application.command = {"/bin/sh", "-c", ":"};
    const Forwarding forwarding = segment.forwarding.value_or(command_line.forwarding);
    if (forwarding.all) return application;
    for (const std::string& entry : application.environment) {
        const std::string name = entry.substr(0, entry.find('='));
        // The ranks must agree on Hawser's settings.
        if (!name.starts_with("HAWSER_") && !is_named(name, segment, command_line) &&
            std::count(forwarding.names.begin(), forwarding.names.end(), name) == 0)
            application.unsent.push_back(name);
    }
    return application;
}

// Of the settings by which ranks predict what others will do.
const char* disagreement(const Settings& one, const Settings& other) {
    if (one.fault_tolerance != other.fault_tolerance) return "fault_tolerance";
    if (one.collectives != other.collectives) return "collectives";
    if (one.check != other.check) return "check";
    if (one.reorder != other.reorder) return "reorder";
    if (one.reproducible != other.reproducible) return "reproducible";
    return one.eager_budget != other.eager_budget ? "eager_budget" : nullptr;
}

// A Slurm step has one relay on each node, whatever names lead there. The ranks of mpirun's own host get one
// too, since only the step's processes share its virtual network.
void give_each_slurm_node_one_relay(Plan& plan) {
    Launch& launch = plan.launch;
    std::vector<std::string> names{launch.names.front()};
    std::map<std::string, int> nodes;
    for (Assignment& rank : launch.ranks) {
        const std::string& host = launch.names[rank.node];
        const auto allocated = allocated_name(plan.root.reach, host);
        if (rank.node == 0 && !allocated) continue;
        const auto [node, is_new] = nodes.try_emplace(allocated.value_or(host), names.size());
        if (is_new) names.push_back(host);
        rank.node = node->second;
    }
    launch.names = plan.root.names = std::move(names);
    plan.root.end = static_cast<int>(launch.names.size());
    plan.own_node_runs_ranks = std::ranges::count(launch.ranks, 0, &Assignment::node) != 0;
}

}  // namespace

Result<> plan_tree(Plan& plan, const CommandLine& command_line) {
    const auto path = own_path();
    if (!path) return path.error();
    const auto directory = job::working_directory();
    if (!directory) return directory.error();
    plan.root.own_path = *path;
    plan.root.directory = plan.launch.directory = *directory;
    plan.root.environment = environment_of({}, command_line, false);
    // The launcher's links take a port of the range only where the ranks leave one.
    std::map<int, int> ranks_on;
    for (const Assignment& rank : plan.launch.ranks)
        if (++ranks_on[rank.node] == command_line.ports_for_ranks)
            set_variable(plan.root.environment, setting_variable("ports"), "");
    auto& unsent = plan.launch.host_variables = host_variables();
    if (auto found = reach_through_scheduler(plan.root.reach); !found) return found;
    if (plan.root.reach.scheduler != Scheduler::none)
        for (std::string& name : node_variables()) unsent.push_back(std::move(name));
    for (const Segment& segment : command_line.segments) {
        std::erase_if(unsent, [&](const std::string& name) { return is_named(name, segment, command_line); });
        const Forwarding forwarding = segment.forwarding.value_or(command_line.forwarding);
        for (const std::string& name : forwarding.names) std::erase(unsent, name);
    }
    return {};
}

Result<Plan> plan_launch(const CommandLine& command_line) {
    const auto secret = job::random_token();
    if (!secret) return secret.error();
    const auto job_id = job::random_job_id();
    if (!job_id) return job_id.error();
    auto mapping = map_ranks(command_line);
    if (!mapping) return mapping.error();
    Plan plan{{}, {}, Universe(mapping->hosts), std::nullopt};
    Launch& launch = plan.launch;
    launch.job_id = *job_id;
    launch.secret = plan.root.secret = *secret;
    launch.placement = command_line.within_host;
    launch.placement.assumed_domains = mapping->assumed_domains;
    launch.redirect = command_line.redirect;
    launch.gpus_per_rank =
        command_line.gpus_per_rank != 0 ? command_line.gpus_per_rank : gpus_per_slurm_task();
    launch.needs_gpus = command_line.gpus_per_rank != 0;
    launch.any_host_has_rdma = job::has_active_rdma_port();
    launch.show_map = command_line.show_map || !command_line.launches;
    launch.exit_policy = command_line.exit_policy;
    launch.reported = !command_line.report_file.empty();
    launch.traced = !command_line.trace_file.empty();
    launch.may_spread = plan.universe.has_other_hosts();
    launch.console = describe_console(command_line.output);
    launch.ranks = std::move(mapping->ranks);
    auto input_ranks = input_ranks_of(command_line, launch.size());
    if (!input_ranks) return input_ranks.error();
    launch.input_ranks = std::move(*input_ranks);
    launch.names = plan.root.names = mapping->names;
    std::optional<Settings> first;
    for (const Segment& segment : command_line.segments) {
        Application application = application_from(segment, command_line, !launch.may_spread);
        const auto settings = settings_in(application.environment);
        if (!settings) return settings.error();
        const auto wanted = static_cast<int>(settings->universe_size);
        launch.universe_size = std::max(launch.size(), wanted != 0 ? wanted : plan.universe.slots());
        if (!first) first = *settings;
        if (const char* name = disagreement(*first, *settings))
            return Error{Fault::invalid,
                         fmt::format("setting {} must be the same for every program of a job", name)};
        launch.fault_tolerant = settings->fault_tolerance;
        launch.stuck_seconds = settings->stuck_seconds;
        launch.applications.push_back(std::move(application));
    }
    plan.root.reach = command_line.reach;
    for (const HostEntry& host : mapping->hosts)
        if (host.port != 0) plan.root.reach.ports.push_back({lower_case(host.name), host.port});
    plan.root.end = static_cast<int>(launch.names.size());
    if (plan.root.end > 1)
        if (const auto planned = plan_tree(plan, command_line); !planned) return planned.error();
    if (plan.root.reach.scheduler == Scheduler::slurm) give_each_slurm_node_one_relay(plan);
    return plan;
}

Result<Plan> plan_service(const CommandLine& command_line) {
    ChannelToRank singleton(Descriptor(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)),
                            job::largest_frame_from_rank);
    const auto greeting = singleton.await();
    const auto* singleton_hello = greeting ? std::get_if<job::SingletonHello>(&*greeting) : nullptr;
    if (!singleton_hello || singleton_hello->version != job::protocol_version)
        return Error{Fault::invalid, "mpirun and this library come from different versions of Hawser"};
    auto plan = plan_launch(command_line);
    if (!plan) return plan;
    plan->launch.job_id = singleton_hello->job_id;
    plan->launch.secret = plan->root.secret = singleton_hello->secret;
    // It is here, wherever a batch system's list would have put it.
    plan->launch.ranks.front().node = 0;
    plan->launch.names.resize(1);
    plan->root.names.resize(1);
    plan->root.end = 1;
    plan->own_node_runs_ranks = true;
    plan->singleton = std::move(singleton);
    return plan;
}

}  // namespace hawser::launcher
