#include "launcher/agent/agent.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <map>

#include "launcher/agent/binding.hpp"
#include "launcher/agent/program.hpp"
#include "launcher/agent/rank_server.hpp"
#include "launcher/agent/redirect.hpp"
#include "launcher/agent/spawn.hpp"
#include "launcher/agent/streams.hpp"
#include "launcher/descendants.hpp"
#include "launcher/environment.hpp"
#include "launcher/signals.hpp"

namespace hawser::launcher {
namespace {

// How long what the ranks left running, such as a `tee`, has to end by itself.
constexpr auto linger = std::chrono::seconds(1);

Result<> make_room_for_descriptors(std::size_t ranks) {
    const rlim_t needed = 3 * ranks + 16;  // Output, error and a socket each.
    const rlim_t comfortable = needed + ranks + 2 * RankServer::spare_connections;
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

class Agent {
public:
    Agent(ChannelToCoordinator& coordinator, const Launch& launch, SignalQueue child_signals)
        : coordinator_(coordinator),
          launch_(launch),
          child_signals_(std::move(child_signals)),
          server_(coordinator, launch),
          streams_(coordinator, launch.console) {}

    void run() {
        if (const auto failure = start_ranks())
            coordinator_.send(*failure);
        else
            while (!coordinator_.ended() && !out_of_time_ && (!running_.empty() || has_children())) turn();
        signal_ranks(SIGKILL);
        while (!running_.empty() && reap(0)) continue;
        kill_descendants();
        streams_.drain();
    }

private:
    std::optional<Failure> start_ranks() {
        const std::vector<int>& ranks = server_.ranks();
        if (ranks.empty()) return std::nullopt;
        if (const auto room = make_room_for_descriptors(ranks.size()); !room)
            return Failure{1, room.error().message};
        if (const auto listening = server_.listen(); !listening) return Failure{1, listening.error().message};
        // Every program is found before any starts.
        std::map<std::uint32_t, Program> programs;
        for (const int rank : ranks) {
            const std::uint32_t application = launch_.ranks[rank].application;
            if (programs.contains(application)) continue;
            if (auto failure = prepare(launch_.applications[application], programs[application]))
                return failure;
        }
        const auto cpus = bind_ranks(launch_.binding, ranks.size());
        if (!cpus) return Failure{1, cpus.error().message};
        for (std::size_t i = 0; i < ranks.size(); ++i)
            if (auto failure =
                    start_rank(ranks[i], programs[launch_.ranks[ranks[i]].application], (*cpus)[i]))
                return failure;
        return std::nullopt;
    }

    std::optional<Failure> prepare(Application application, Program& program) {
        if (launch_.node != 0) {
            take_host_variables(application.environment, launch_.host_variables);
            if (chdir(launch_.directory.c_str()) != 0 && !application.directory.starts_with('/'))
                return Failure{1,
                               system_error(fmt::format("cannot work in '{}'", launch_.directory)).message};
        }
        if (auto failure = find_program(application, program)) return failure;
        server_.advertise(program.environment);
        if (!launch_.redirect) return std::nullopt;
        if (const auto added = add_redirect(program); !added) return Failure{1, added.error().message};
        return std::nullopt;
    }

    std::optional<Failure> start_rank(int rank, Program& program, const Cpus& cpus) {
        const auto standard_streams = streams_.open(rank);
        if (!standard_streams) return Failure{1, standard_streams.error().message};
        set_variable(program.environment, job::rank_variable, std::to_string(rank));
        const auto process = spawn(program, *standard_streams, cpus);
        if (!process) return Failure{cannot_run_status, process.error().message};
        running_[*process] = rank;
        return std::nullopt;
    }

    void turn() {
        Poller poller;
        poller.watch(coordinator_.descriptor(), coordinator_.events(), [this] { obey_coordinator(); });
        streams_.watch(poller);
        server_.watch(poller);
        poller.watch(child_signals_.descriptor(), POLLIN, [this] {
            child_signals_.next();
            while (reap(WNOHANG)) continue;
        });
        // Leftovers that wait for mpirun's reader are not lingering.
        if (!running_.empty() || streams_.held_up())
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

    void obey(const Launch&) { coordinator_.send(Failure{1, "the agent was told to launch twice"}); }
    void obey(const Input& input) { streams_.give_input(input.bytes); }
    void obey(const PauseOutput& order) { streams_.pause(order.paused); }
    void obey(const Signal& signal) { signal_ranks(signal.number); }
    void obey(const job::Death& death) { server_.announce(death); }
    void obey(const job::Cards& cards) { server_.announce(cards); }
    void obey(const End& end) {
        signal_ranks(end.signal);
        signal_ranks(SIGCONT);
        const auto deadline = SteadyClock::now() + std::chrono::milliseconds(end.grace_milliseconds);
        kill_at_ = std::min(deadline, kill_at_.value_or(deadline));
    }

    // Each rank leads a process group, which holds a script's children too.
    void signal_ranks(int signal) {
        for (const auto& [process, rank] : running_)
            if (kill(-process, signal) != 0 || getpgid(process) != process) kill(process, signal);
    }

    bool reap(int options) {
        int status = 0;
        const pid_t process = waitpid(-1, &status, options);
        if (const auto ended = running_.extract(process)) {
            server_.hear_out(ended.mapped());
            const Exited how =
                WIFEXITED(status) ? Exited{WEXITSTATUS(status), 0} : Exited{0, WTERMSIG(status)};
            coordinator_.send(RankEvent{ended.mapped(), how});
        }
        return process > 0;
    }

    ChannelToCoordinator& coordinator_;
    const Launch& launch_;
    SignalQueue child_signals_;
    RankServer server_;
    Streams streams_;
    std::map<pid_t, int> running_;
    std::optional<SteadyClock::time_point> kill_at_;
    std::optional<SteadyClock::time_point> linger_until_;
    bool out_of_time_ = false;
};

}  // namespace

void run_agent(ChannelToCoordinator coordinator) {
    // A scheduler may signal every process of a job. What follows is the coordinator's to decide.
    block_signals({SIGPIPE, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2});
    adopt_orphans();
    auto child_signals = SignalQueue::open({SIGCHLD});
    const auto first = coordinator.await();
    if (!first || !std::holds_alternative<Launch>(*first)) return;
    if (child_signals)
        Agent(coordinator, std::get<Launch>(*first), std::move(*child_signals)).run();
    else
        coordinator.send(Failure{1, child_signals.error().message});
    coordinator.send(Done{});
    coordinator.finish_sending();
}

}  // namespace hawser::launcher
