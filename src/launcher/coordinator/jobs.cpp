#include "launcher/coordinator/jobs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "launcher/environment.hpp"
#include "launcher/signals.hpp"
#include "launcher/tree/identity.hpp"
#include "launcher/tree/schedulers.hpp"

namespace hawser::launcher {
namespace {

// Names that led to one host become its first node.
void merge_aliases(Launch& launch, const std::map<int, std::string>& identities) {
    std::map<std::string, int> first_nodes;
    for (const auto& [node, identity] : identities) first_nodes.try_emplace(identity, node);
    for (Assignment& rank : launch.ranks)
        if (rank.node != 0) rank.node = first_nodes[identities.at(rank.node)];
}

Result<Application> application_of(const job::SpawnRequest& spawn_request, const Application& parent,
                                   const std::string& origin) {
    if (spawn_request.command.empty()) return Error{Fault::invalid, "there is no program to run"};
    Application application{
        spawn_request.command, parent.environment, spawn_request.directory, spawn_request.folders, origin,
        parent.unsent};
    for (const std::string_view variable : spawn_request.variables) {
        const std::size_t equals = variable.find('=');
        set_variable(application.environment, variable.substr(0, equals), variable.substr(equals + 1));
        std::erase(application.unsent, variable.substr(0, equals));
    }
    if (const auto settings = settings_in(application.environment); !settings) return settings.error();
    return application;
}

}  // namespace

Jobs::Jobs(Plan& plan, const CommandLine& command_line, Branches& hosts, Starter start, Answerer answer)
    : plan_(plan),
      command_line_(command_line),
      hosts_(hosts),
      start_(std::move(start)),
      answer_(std::move(answer)),
      next_process_(plan.launch.size()),
      running_(plan.launch.size()) {
    Job& job = started_.emplace_back(plan.launch);
    std::vector<std::size_t> by_node;
    for (const std::string& name : job.launch.names) {
        by_node.push_back(plan.universe.index_of(name));
        plan.universe[by_node.back()].node = static_cast<int>(by_node.size()) - 1;
    }
    for (const Assignment& rank : job.launch.ranks) {
        job.places.push_back(by_node[rank.node]);
        ++plan.universe[job.places.back()].running;
    }
}

Job* Jobs::of(int process) {
    const auto found = std::find_if(started_.begin(), started_.end(),
                                    [&](const Job& job) { return job.launch.has(process); });
    return found == started_.end() ? nullptr : &*found;
}

bool Jobs::note_arrival(const Arrived& arrival) {
    identities_[arrival.node] = arrival.node != 0 || plan_.own_node_runs_ranks ? arrival.identity : "";
    plan_.launch.any_host_has_rdma |= arrival.has_rdma;
    Launch& launch = first().launch;
    if (arrival.node >= std::ssize(launch.names)) {
        start_those_ready();
        return false;
    }
    if (identities_.size() < launch.names.size()) return false;
    merge_aliases(launch, identities_);
    launch.any_host_has_rdma = plan_.launch.any_host_has_rdma;
    return true;
}

// The next spawn that needs the host tries again.
void Jobs::note_unreached(const Unreached& news) {
    const std::size_t host = plan_.universe.index_of(plan_.root.names.at(news.node));
    plan_.universe[host].node.reset();
    for (auto next = waiting_.begin(); next != waiting_.end();)
        if (const auto job = next++; std::count(job->places.begin(), job->places.end(), host) != 0)
            abandon(job, news.text);
}

void Jobs::spawn(int asker, std::uint64_t ticket, const job::Spawn& rpc) {
    const Launch& parents = of(asker)->launch;
    const Application& parent = parents.applications[parents.ranks[asker - parents.first].application];
    std::vector<std::size_t> places;
    job::Answer success{ticket, {}, {}, {}};
    auto launch = plan_spawn(parent, rpc, places, success.counts);
    Job& job = waiting_.emplace_back(launch ? std::move(*launch) : Launch{});
    job.places = std::move(places);
    job.asker = asker;
    job.success = std::move(success);
    const Result<> reached = launch ? reach_hosts_of(job) : launch.error();
    if (!reached) return abandon(std::prev(waiting_.end()), reached.error().message);
    start_those_ready();
}

Result<Launch> Jobs::plan_spawn(const Application& parent, const job::Spawn& rpc,
                                std::vector<std::size_t>& places, std::vector<int>& counts) {
    const auto job_id = job::random_job_id();
    if (!job_id) return job_id.error();
    Launch launch = plan_.launch;
    launch.job_id = *job_id;
    launch.placement = placement::unbound_policy();  // The cores are shared out already.
    launch.may_spread = true;                        // Its parents may be anywhere.
    launch.exit_policy.heeds_exit_codes &= launch.exit_policy.heeds_spawned_codes;
    launch.parent_port = rpc.parent_port;
    launch.applications.clear();
    launch.ranks.clear();
    launch.input_ranks.clear();
    launch.held = false;
    launch.gpus_per_rank = 0;
    for (const job::SpawnRequest& spawn_request : rpc.programs) {
        auto application = application_of(spawn_request, parent, rpc.origin);
        if (!application) return application.error();
        const auto placed = plan_.universe.place(spawn_request);
        if (!placed) return placed.error();
        places.insert(places.end(), placed->begin(), placed->end());
        counts.push_back(static_cast<int>(placed->size()));
        launch.ranks.resize(places.size(), {0, static_cast<std::uint32_t>(launch.applications.size())});
        launch.applications.push_back(std::move(*application));
        if (std::ssize(places) > job::most_ranks)
            return Error{Fault::invalid, fmt::format("a job has at most {} ranks", job::most_ranks)};
    }
    if (places.empty()) return Error{Fault::invalid, "no process would be started"};
    launch.universe_size = std::max(launch.universe_size, launch.size());
    return launch;
}

// A host that has had no process yet has had no login either.
Result<> Jobs::reach_hosts_of(const Job& job) {
    for (const std::size_t place : job.places) {
        Universe::Host& host = plan_.universe[place];
        if (host.node) continue;
        if (plan_.root.names.size() == 1) {
            if (auto planned = plan_tree(plan_, command_line_); !planned) return planned;
            if (auto opened = hosts_.open_links(); !opened) return opened;
            identities_[0] = host_identity();
        }
        // A Slurm step has only one relay on a node, which this may be another name of.
        const auto allocated = allocated_name(plan_.root.reach, host.entry.name);
        for (const auto& [node, identity] : identities_)
            if (allocated && node != 0 &&
                allocated_name(plan_.root.reach, plan_.root.names[node]) == allocated)
                host.node = node;
        if (host.node) continue;
        const auto node = static_cast<int>(plan_.root.names.size());
        plan_.root.names.push_back(host.entry.name);
        if (auto grafted = hosts_.graft(node); !grafted) return grafted;
        host.node = node;
    }
    return {};
}

void Jobs::start_those_ready() {
    const auto node_at = [&](std::size_t place) { return plan_.universe[place].node.value_or(-1); };
    const auto has_answered = [&](std::size_t place) {
        return node_at(place) == 0 || identities_.contains(node_at(place));
    };
    for (auto next = waiting_.begin(); next != waiting_.end();) {
        const auto job = next++;
        if (!std::all_of(job->places.begin(), job->places.end(), has_answered)) continue;
        Launch& launch = job->launch;
        for (int rank = 0; rank < launch.size(); ++rank) launch.ranks[rank].node = node_at(job->places[rank]);
        merge_aliases(launch, identities_);
        launch.names = plan_.root.names;
        launch.any_host_has_rdma = plan_.launch.any_host_has_rdma;
        launch.directory = plan_.launch.directory;
        launch.host_variables = plan_.launch.host_variables;
        launch.first = std::exchange(next_process_, next_process_ + launch.size());
        if (const Result<> started = start_(launch); !started) {
            abandon(job, started.error().message);
            continue;
        }
        running_ += launch.size();
        started_.splice(started_.end(), waiting_, job);
    }
}

void Jobs::note_joined(Job& job, int rank) {
    if (job.joined[rank]) return;
    job.joined[rank] = true;
    if (--job.absent == 0 && job.asker) answer_(*job.asker, job.success);
}

void Jobs::note_exit(Job& job, int rank, const Exited& how) {
    --job.running;
    --running_;
    --plan_.universe[job.places[rank]].running;
    if (!job.asker) return;
    const std::string& program = job.launch.applications[job.launch.ranks[rank].application].command.front();
    const std::string end = how.signal != 0 ? "was killed by " + describe_signal(how.signal)
                                            : fmt::format("exited with status {}", how.code);
    if (job.joined[rank] && job.absent == 0) return refuse(job, fmt::format("'{}' {}", program, end));
    cancel(job,
           fmt::format("'{}' {} {} MPI_Init", program, end, job.joined[rank] ? "in" : "without calling"));
}

void Jobs::cancel(Job& job, const std::string& reason) {
    refuse(job, reason);
    if (!std::exchange(job.cancelled, true)) hosts_.send(Cancel{job.launch.first});
}

void Jobs::refuse(Job& job, const std::string& reason) {
    if (const auto asker = std::exchange(job.asker, std::nullopt))
        answer_(*asker, {job.success.ticket, reason, {}, {}});
}

void Jobs::abandon(std::list<Job>::iterator waiting, const std::string& reason) {
    refuse(*waiting, reason);
    for (const std::size_t place : waiting->places) --plan_.universe[place].running;
    waiting_.erase(waiting);
}

void Jobs::tidy() {
    started_.remove_if([](const Job& job) {
        return job.launch.spawned() && job.running == 0 && (job.cancelled || !job.verdict.first_failure());
    });
}

}  // namespace hawser::launcher
