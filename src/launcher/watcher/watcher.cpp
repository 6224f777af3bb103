#include "launcher/watcher/watcher.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>

#include "job/foreign/ending.hpp"
#include "job/foreign/watcher_link.hpp"
#include "launcher/agent/rank_server.hpp"
#include "launcher/diagnosis/job_diagnosis.hpp"
#include "launcher/environment.hpp"
#include "launcher/report/profiler.hpp"
#include "launcher/tree/local_agent.hpp"
#include "launcher/watcher/watching_agent.hpp"

namespace hawser::launcher {
namespace {

using namespace std::chrono_literals;
using job::foreign::print_error;
using ChannelToFirstRank = job::Channel<job::foreign::FromWatcher, job::foreign::ToWatcher>;

// How long a watcher stays for the other hosts once its own ranks have left MPI. All of a job's ranks leave
// together, and a launcher may wait for this process, so it is short unless profiles are on their way.
constexpr auto usual_stay = 2s;
constexpr auto stay_for_profiles = 60s;

Plan plan_for(const job::foreign::WatchOrder& order) {
    Plan plan{{}, {}, Universe(HostList{}), std::nullopt};
    Launch& launch = plan.launch;
    Invitation& place = plan.root;
    launch.job_id = order.job_id;
    launch.secret = place.secret = order.secret;
    launch.names = place.names = order.host_names;
    launch.node = place.node = order.host;
    launch.applications.push_back({order.command, {}, {}});
    if (order.command.empty()) launch.applications.front().command = {"?"};
    for (int rank = 0; rank < order.layout.ranks; ++rank)
        launch.ranks.push_back({order.layout.host_of(rank), 0});
    place.environment = own_environment();
    set_variable(place.environment, setting_variable("ports"), "");  // Those are for the ranks.
    place.reach.children_run_already = true;
    place.reach.timeout_milliseconds = 120'000;
    Subtree subtree{0, order.layout.hosts};
    while (subtree.node != place.node) {
        place.parent = subtree.node;
        for (const Subtree below : subtrees_below(subtree, place.reach.fan_out))
            if (below.node <= place.node) subtree = below;
    }
    place.end = subtree.end;
    return plan;
}

// One host's node of the tree. The first also does what mpirun's coordinator would.
class Watcher {
public:
    Watcher(ChannelToFirstRank& first_rank, LocalAgent& agent, Plan plan)
        : first_rank_(first_rank),
          agent_(agent),
          plan_(std::move(plan)),
          hosts_(agent.channel, plan_.root, [this](const FromAgent& news) { hear(news); }) {}

    Result<job::foreign::WatchOffer> open() {
        job::foreign::WatchOffer offer{RankServer::socket_name(plan_.launch.job_id, agent_.process), {}, {}};
        if (is_root()) {
            const auto settings = settings_in(plan_.root.environment);
            auto profiler =
                settings ? report::Profiler::open(settings->report, settings->trace) : settings.error();
            if (!profiler) return profiler.error();
            profiler_ = std::move(*profiler);
            offer.reported = !settings->report.empty();
            offer.traced = !settings->trace.empty();
            plan_.launch.stuck_seconds = settings->stuck_seconds;
            jobs_.emplace(plan_, no_options_, hosts_, nullptr, nullptr);
            diagnosis_.emplace(*jobs_, hosts_, print_error);
        }
        agent_.channel.send_now(plan_.launch);
        if (!agent_.channel.expect<Started>())
            return Error{Fault::system, "the watcher cannot open a socket"};
        if (plan_.root.names.size() == 1) return offer;
        const auto opened =
            hosts_.open_links({[this](int, const LinkMessage& message) { hear_parent(message); },
                               [this](int, const std::string&) { leave_at_ = SteadyClock::now(); },
                               {}});
        if (!opened) return opened.error();
        offer.card = hosts_.links().card();
        return offer;
    }

    void run(const job::foreign::WatchOffers& offers) {
        const int parent = plan_.root.parent;
        if (offers.by_host.size() != plan_.root.names.size()) return;
        if (!is_root() &&
            !hosts_.links().introduce(parent, offers.by_host[parent].card, plan_.root.names[parent]))
            return;
        if (offers.by_host.size() > 1) hosts_.grow();
        const bool profiles = offers.by_host.front().reported || offers.by_host.front().traced;
        while (!(is_root() && hosts_.done()) && (!leave_at_ || SteadyClock::now() < *leave_at_)) {
            if (hosts_.agent_is_done() && !leave_at_)
                leave_at_ = SteadyClock::now() + (profiles ? stay_for_profiles : usual_stay);
            turn();
        }
        if (diagnosis_) {
            print_error(diagnosis_->findings().take_all());
            profiler_.note_findings(diagnosis_->findings().entries());
            profiler_.note_job(plan_.launch);
            print_error(profiler_.write(failure_).lines);
        }
        hosts_.dismiss();
    }

private:
    bool is_root() const { return plan_.root.node == 0; }

    void turn() {
        Poller poller;
        if (!is_root() && hosts_.done() && !std::exchange(said_done_, true))
            hosts_.links().send(plan_.root.parent, Done{});
        if (!first_rank_.ended())
            poller.watch(first_rank_.descriptor(), POLLIN, [this] {
                if (!first_rank_.receive() && first_rank_.ended()) agent_.channel.send(Close{});
            });
        if (diagnosis_) diagnosis_->watch(poller);
        profiler_.watch(poller, hosts_);
        hosts_.watch(poller);
        if (leave_at_) poller.wake_after(*leave_at_ - SteadyClock::now());
        poller.wait();
        end_if_asked();
    }

    // Only a deadlock fails the verdict. Every other end is the other launcher's to decide.
    void end_if_asked() {
        if (!jobs_ || !jobs_->first().verdict.must_end() || std::exchange(ending_, true)) return;
        failure_ = jobs_->first().verdict.first_failure().value_or(failure_);
        if (diagnosis_) print_error(diagnosis_->findings().take_unprinted());
        print_error(fmt::format("hawser: {}\n", failure_.text));
        job::foreign::await_output_taken();
        hosts_.send(End{SIGTERM, 0});
    }

    void hear_parent(const LinkMessage& message) {
        if (std::holds_alternative<Shutdown>(message)) leave_at_ = SteadyClock::now();
        if (const auto* order = std::get_if<ToAgent>(&message)) hosts_.send(*order);
    }

    void hear(const FromAgent& news) {
        const auto* event = std::get_if<RankEvent>(&news);
        // It is printed where it happened, since the job's launcher may be about to kill every watcher.
        if (const auto* crash = event ? std::get_if<Crashed>(&event->what) : nullptr)
            return print_error(fmt::format("hawser: rank {} on {} has crashed{}\n", event->rank,
                                           plan_.root.names[plan_.root.node], crash->backtrace));
        if (!is_root()) return hosts_.links().send(plan_.root.parent, news);
        if (!jobs_ || !diagnosis_) return;
        if (const auto* stalled = std::get_if<Stalled>(&news)) diagnosis_->hear(*stalled);
        if (const auto* surveyed = std::get_if<Surveyed>(&news)) diagnosis_->hear(*surveyed);
        if (!event || !plan_.launch.has(event->rank)) return;
        profiler_.hear(plan_.launch, *event);
        if (const auto* logs = std::get_if<job::CollectiveLogs>(&event->what))
            diagnosis_->hear(jobs_->first(), event->rank, *logs);
        if (const auto* finding = std::get_if<job::Finding>(&event->what)) diagnosis_->hear(*finding);
        if (const auto* met = std::get_if<job::HoldsMet>(&event->what)) diagnosis_->hear(event->rank, *met);
        if (const auto* how = std::get_if<Exited>(&event->what))
            jobs_->note_exit(jobs_->first(), event->rank, *how);
        if (std::holds_alternative<Disconnected>(event->what) && failure_.status == 0)
            failure_ = {1, fmt::format("rank {} ended without calling MPI_Finalize", event->rank)};
    }

    ChannelToFirstRank& first_rank_;
    LocalAgent& agent_;
    Plan plan_;
    Branches hosts_;
    const CommandLine no_options_{};
    std::optional<Jobs> jobs_;
    std::optional<JobDiagnosis> diagnosis_;
    report::Profiler profiler_;
    Failure failure_{0, ""};
    std::optional<SteadyClock::time_point> leave_at_;
    bool said_done_ = false;
    bool ending_ = false;
};

}  // namespace

int run_watcher() {
    if (const pid_t child = fork(); child != 0) return child < 0 ? 1 : 0;
    prctl(PR_SET_NAME, "hawser-watcher");
    // These are for the ranks. A watcher ends when they have.
    block_signals({SIGPIPE, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGXFSZ, SIGTTOU});
    ChannelToFirstRank first_rank(Descriptor(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)),
                                  job::largest_frame_to_rank);
    const auto order = first_rank.expect<job::foreign::WatchOrder>();
    auto agent =
        order && order->version == job::protocol_version
            ? LocalAgent::start(run_watching_agent)
            : Error{Fault::invalid, "mpirun and this library come from different versions of Hawser"};
    const auto refuse = [&](const Error& error) {
        first_rank.send_now(job::foreign::WatchOffer{{}, error.message, {}});
    };
    if (!order || !agent) {
        refuse(agent.error());
        return 1;
    }
    Watcher watcher(first_rank, *agent, plan_for(*order));
    if (const auto offer = watcher.open()) {
        first_rank.send_now(*offer);
        if (const auto offers = first_rank.expect<job::foreign::WatchOffers>()) watcher.run(*offers);
    } else {
        refuse(offer.error());
    }
    agent->reap();
    return 0;
}

}  // namespace hawser::launcher
