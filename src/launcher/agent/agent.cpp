#include "launcher/agent/agent.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <filesystem>
#include <list>
#include <map>

#include "base/shortage.hpp"
#include "job/report.hpp"
#include "launcher/agent/cut_off_ranks.hpp"
#include "launcher/agent/familiar_variables.hpp"
#include "launcher/agent/gpu_shares.hpp"
#include "launcher/agent/map_host.hpp"
#include "launcher/agent/program.hpp"
#include "launcher/agent/rank_server.hpp"
#include "launcher/agent/redirect.hpp"
#include "launcher/agent/spawn.hpp"
#include "launcher/agent/streams.hpp"
#include "launcher/descendants.hpp"
#include "launcher/environment.hpp"
#include "launcher/launch_placement.hpp"
#include "launcher/signals.hpp"

namespace hawser::launcher {
namespace {

// How long what the ranks left running, such as a `tee`, has to end by itself.
constexpr auto linger = std::chrono::seconds(1);

Result<> make_room_for_descriptors(std::size_t ranks, std::size_t inputs, std::size_t jobs) {
    const rlim_t needed = 3 * ranks + inputs + 2 * jobs + 15;  // Output, error and a socket each.
    const rlim_t comfortable = needed + ranks + 2 * job::RankListener::spare_connections;
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    if (limit.rlim_max < needed)
        return Error{Fault::system, fmt::format("{} ranks need {} descriptors, but `ulimit -Hn` is {}", ranks,
                                                needed, limit.rlim_max)};
    if (limit.rlim_cur >= comfortable) return {};
    limit.rlim_cur = std::min(comfortable, limit.rlim_max);
    if (setrlimit(RLIMIT_NOFILE, &limit) != 0) return system_error("cannot raise `ulimit -n`");
    return {};
}

// This host's part of a job.
struct LocalJob {
    LocalJob(ChannelToCoordinator& coordinator, Launch order, Monitor& monitor)
        : launch(std::move(order)), server(coordinator, launch, monitor) {}
    LocalJob(LocalJob&&) = delete;

    Launch launch;
    RankServer server;
    std::map<std::uint32_t, Program> programs;  // By application.
    std::size_t started = 0;
    std::size_t running = 0;
};

class Agent {
public:
    Agent(ChannelToCoordinator& coordinator, SignalQueue child_signals)
        : coordinator_(coordinator),
          child_signals_(std::move(child_signals)),
          monitor_(coordinator),
          streams_(coordinator),
          cut_off_(coordinator) {}

    void run() {
        while (!coordinator_.ended() && !out_of_time_ && (!closed_ || !running_.empty() || has_children()))
            turn();
        signal_ranks(SIGKILL);
        while (!running_.empty() && reap(0)) continue;
        kill_descendants();
        streams_.drain();
    }

private:
    struct Rank {
        LocalJob* local;
        int rank;
    };

    std::optional<Failure> start_ranks(LocalJob& local) {
        const Launch& launch = local.launch;
        const std::vector<int>& ranks = local.server.ranks();
        if (ranks.empty()) return std::nullopt;
        const std::size_t inputs = std::min(launch.input_ranks.size(), ranks.size());
        if (const auto room =
                make_room_for_descriptors(running_.size() + ranks.size(), inputs, local_jobs_.size());
            !room)
            return Failure{1, room.error().message};
        if (const auto listening = local.server.listen(); !listening)
            return Failure{1, listening.error().message};
        cut_off_.listen();
        // Every program is found before any starts.
        std::map<std::uint32_t, Program>& programs = local.programs;
        for (const int rank : ranks) {
            const std::uint32_t application = launch.ranks[rank].application;
            if (programs.contains(application)) continue;
            if (auto failure = prepare(local, launch.applications[application], programs[application]))
                return failure;
        }
        const auto local_ranks = with_programs(launch, ranks);
        const auto placed = placement::place_on_this_host(launch.placement, local_ranks);
        if (!placed)
            return Failure{placed.error().fault == Fault::invalid ? usage_status : 1, placed.error().message};
        local.server.confine_to(placed->cpus_in_use());
        local.server.describe_localities(placement::described_localities(launch.placement, local_ranks));
        if (!launch.spawned()) {
            if (launch.show_map) coordinator_.send(map_host(launch, ranks, *placed));
            for (const auto& notice : placement_notices(launch, local_ranks, *placed))
                coordinator_.send(notice);
        }
        GpuShares gpus(programs.begin()->second.environment, launch.gpus_per_rank);
        if (launch.needs_gpus && gpus.count() < launch.gpus_per_rank)
            return Failure{usage_status,
                           fmt::format("--gpus-per-rank is {}, but the job has {} on this host",
                                       launch.gpus_per_rank, job::counted(gpus.count(), "GPU"))};
        for (std::size_t i = 0; i < ranks.size(); ++i) {
            Program& program = programs[launch.ranks[ranks[i]].application];
            gpus.give_next(program.environment, placed->cpus[i]);
            if (auto failure = start_rank(local, ranks[i], program, placed->cpus[i])) return failure;
        }
        if (!launch.spawned()) report_start(local);
        return std::nullopt;
    }

    void report_start(const LocalJob& local) {
        Started started{{}, std::vector<std::string>(local.launch.applications.size())};
        for (const auto& [process, rank] : running_) started.processes.push_back({rank.rank, process});
        std::error_code leaves_it_empty;
        for (const auto& [application, program] : local.programs)
            started.programs[application] = std::filesystem::absolute(program.path(), leaves_it_empty);
        coordinator_.send(started);
    }

    static std::optional<Failure> prepare(const LocalJob& local, Application application, Program& program) {
        const Launch& launch = local.launch;
        if (launch.node != 0) {
            take_host_variables(application.environment, launch.host_variables);
            take_host_variables(application.environment, application.unsent);
            if (chdir(launch.directory.c_str()) != 0 && !application.directory.starts_with('/'))
                return Failure{1, system_error(fmt::format("cannot work in '{}'", launch.directory)).message};
        }
        if (auto failure = find_program(application, program)) return failure;
        local.server.advertise(program.environment);
        return launch.redirect ? add_redirect(program, launch.size()) : std::nullopt;
    }

    std::optional<Failure> start_rank(LocalJob& local, int rank, Program& program,
                                      const placement::Cpus& cpus) {
        const auto standard_streams = streams_.open(
            local.launch.first + rank, std::ranges::binary_search(local.launch.input_ranks, rank));
        if (!standard_streams) return Failure{1, standard_streams.error().message};
        set_variable(program.environment, job::rank_variable, std::to_string(rank));
        set_familiar_variables(
            program.environment, {rank, local.launch.size()},
            {static_cast<int>(local.started), static_cast<int>(local.server.ranks().size())});
        const auto process = spawn(program, *standard_streams, cpus, local.launch.placement.memory);
        if (!process) return Failure{cannot_run_status, process.error().message};
        running_[*process] = {&local, rank};
        cut_off_.note_start(*process, {&local.launch, &local.server, &program, rank});
        monitor_.note_start(
            local.launch.node, local.launch.first + rank, *process,
            [&local, rank](const job::Question& question) { local.server.pass_on(rank, question); });
        ++local.started;
        ++local.running;
        return std::nullopt;
    }

    // The other jobs go on.
    void give_up_on(const LocalJob& local, const Failure& failure) {
        const std::vector<int>& ranks = local.server.ranks();
        coordinator_.send(RankEvent{local.launch.first + ranks[local.started], NotStarted{failure.text}});
        for (std::size_t i = local.started; i < ranks.size(); ++i)
            coordinator_.send(RankEvent{local.launch.first + ranks[i], Exited{failure.status, 0}});
    }

    void turn() {
        local_jobs_.remove_if(
            [](const LocalJob& local) { return local.launch.spawned() && local.running == 0; });
        Poller poller;
        poller.watch(coordinator_.descriptor(), coordinator_.events(), [this] { obey_coordinator(); });
        streams_.watch(poller);
        // Traced ranks may say more than the way to mpirun takes, and then wait as their output does.
        for (LocalJob& local : local_jobs_)
            if (!local.launch.held && (!local.launch.traced || !streams_.held_up()))
                local.server.watch(poller);
        monitor_.watch(poller);
        cut_off_.watch(poller);
        poller.watch(child_signals_.descriptor(), POLLIN, [this] {
            child_signals_.next();
            while (reap(WNOHANG)) continue;
        });
        // Leftovers that wait for mpirun's reader are not lingering.
        if (!closed_ || !running_.empty() || streams_.held_up())
            linger_until_.reset();
        else if (!linger_until_)
            linger_until_ = SteadyClock::now() + linger;
        if (const auto deadline = kill_at_ ? kill_at_ : linger_until_)
            poller.at(*deadline, [this] { out_of_time_ = true; });
        poller.wait();
    }

    void obey_coordinator() {
        coordinator_.flush();
        while (const auto message = coordinator_.receive())
            std::visit([this](const auto& order) { obey(order); }, *message);
    }

    void obey(const Launch& launch) {
        streams_.imitate(launch.console);
        LocalJob& local = local_jobs_.emplace_back(coordinator_, launch, monitor_);
        const auto failure = start_ranks(local);
        if (!failure) return;
        if (launch.spawned()) return give_up_on(local, *failure);
        coordinator_.send(*failure);
        out_of_time_ = true;
    }

    void obey(const Input& input) { streams_.give_input(input.bytes); }
    void obey(const PauseOutput& order) { streams_.pause(order.paused); }
    void obey(const Signal& signal) { signal_ranks(signal.number); }
    void obey(const Survey& order) { monitor_.survey(order.question); }
    void obey(const Close&) { closed_ = true; }

    void obey(const Release&) {
        for (LocalJob& local : local_jobs_) local.launch.held = false;
    }

    void obey(const job::Death& death) {
        for (LocalJob& local : local_jobs_) local.server.announce(death);
    }

    void obey(const CardsFound& found) {
        for (LocalJob& local : local_jobs_)
            if (local.launch.has(found.first))
                for (const CardOf& card : found.cards) local.server.hand_out(card);
    }

    void obey(const Absent& absent) {
        for (LocalJob& local : local_jobs_)
            if (local.launch.has(absent.first)) local.server.announce(absent);
    }

    void obey(const Reply& reply) {
        for (LocalJob& local : local_jobs_)
            if (local.launch.has(reply.process))
                local.server.pass_on(reply.process - local.launch.first, reply.answer);
    }

    void obey(const ClockQuery& query) {
        if (running_.empty()) return;
        const auto [local, rank] = running_.begin()->second;
        coordinator_.send(
            RankEvent{local->launch.first + rank, ClockReading{query.asked, SystemClock().now().count()}});
    }

    void obey(const Cancel& order) {
        for (const auto& [process, rank] : running_)
            if (rank.local->launch.has(order.first)) signal_rank(process, SIGKILL);
    }

    void obey(const End& end) {
        closed_ = true;
        signal_ranks(end.signal);
        signal_ranks(SIGCONT);
        const auto deadline = SteadyClock::now() + std::chrono::milliseconds(end.grace_milliseconds);
        kill_at_ = std::min(deadline, kill_at_.value_or(deadline));
    }

    // Each rank leads a process group, which holds a script's children too.
    static void signal_rank(pid_t process, int signal) {
        if (kill(-process, signal) != 0 || getpgid(process) != process) kill(process, signal);
    }

    void signal_ranks(int signal) {
        for (const auto& [process, rank] : running_) signal_rank(process, signal);
    }

    bool reap(int options) {
        int status = 0;
        const pid_t process = waitpid(-1, &status, options);
        if (const auto ended = running_.extract(process)) {
            const auto [local, rank] = ended.mapped();
            local->server.hear_out(rank);
            cut_off_.note_exit(process, status == 0);
            monitor_.note_exit(local->launch.first + rank);
            --local->running;
            const Exited how =
                WIFEXITED(status) ? Exited{WEXITSTATUS(status), 0} : Exited{0, WTERMSIG(status)};
            coordinator_.send(RankEvent{local->launch.first + rank, how});
        }
        return process > 0;
    }

    ChannelToCoordinator& coordinator_;
    SignalQueue child_signals_;
    Monitor monitor_;
    std::list<LocalJob> local_jobs_;
    Streams streams_;
    CutOffRanks cut_off_;
    std::map<pid_t, Rank> running_;
    std::optional<SteadyClock::time_point> kill_at_;
    std::optional<SteadyClock::time_point> linger_until_;
    bool closed_ = false;
    bool out_of_time_ = false;
};

ChannelToCoordinator* way_to_coordinator = nullptr;

// Whoever forked the agent then ends the ranks, and reports its death if this report does not get out.
void report_lack_of_memory() {
    try {
        way_to_coordinator->send(Failure{1, "mpirun's agent ran out of memory"});
        way_to_coordinator->finish_sending();
    } catch (const std::bad_alloc&) {
        _exit(1);
    }
    _exit(1);
}

}  // namespace

void run_agent(ChannelToCoordinator coordinator) {
    way_to_coordinator = &coordinator;
    when_memory_runs_out(report_lack_of_memory);
    // A scheduler may signal every process of a job. What follows is the coordinator's to decide.
    block_signals({SIGPIPE, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2});
    adopt_orphans();
    auto child_signals = SignalQueue::open({SIGCHLD});
    if (child_signals)
        whole_or_fatal([&] { Agent(coordinator, std::move(*child_signals)).run(); });
    else
        coordinator.send(Failure{1, child_signals.error().message});
    coordinator.send(Done{});
    coordinator.finish_sending();
    way_to_coordinator = nullptr;
}

}  // namespace hawser::launcher
