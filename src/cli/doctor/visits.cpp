#include "cli/doctor/visits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <memory>
#include <utility>

#include "job/wire.hpp"
#include "launcher/agent/program.hpp"
#include "launcher/environment.hpp"
#include "launcher/signals.hpp"
#include "launcher/tree/login.hpp"
#include "launcher/tree/schedulers.hpp"

namespace hawser::cli::doctor {
namespace {

constexpr std::ptrdiff_t most_logins_at_once = 128;
constexpr auto parting_time = std::chrono::seconds(1);

class Visits {
public:
    Visits(std::vector<Host>& hosts, const launcher::Invitation& invitation, launcher::SignalQueue children)
        : hosts_(hosts), invitation_(invitation), children_(std::move(children)), visits_(hosts.size()) {}

    void run(int patience_seconds) {
        for (std::size_t started = 0; started < hosts_.size() || awaited() > 0;) {
            while (started < hosts_.size() && awaited() < most_logins_at_once) start(started++);
            if (awaited() > 0) turn();
        }
        merge_aliases();
        call_peer_list(patience_seconds);
        while (awaited() > 0) turn();
        for (Host& host : hosts_)
            std::erase_if(host.probes, [&](const Probe& probe) {
                return !host.examined() || probe.peer >= hosts_.size() || !hosts_[probe.peer].examined();
            });
        part();
    }

private:
    struct Visit {
        std::unique_ptr<launcher::Login> login;
        LineReader lines;
        bool talking = true;
        bool surveyed = false;
        std::optional<SteadyClock::time_point> due;  // While an answer is awaited.
    };

    std::ptrdiff_t awaited() const {
        return std::count_if(visits_.begin(), visits_.end(),
                             [](const Visit& visit) { return visit.due.has_value(); });
    }

    Duration login_time() const { return std::chrono::milliseconds(invitation_.reach.timeout_milliseconds); }

    void start(std::size_t number) {
        launcher::Invitation theirs = invitation_;
        theirs.names = {hosts_[number].name};
        const Request request{invitation_.secret, static_cast<int>(number), invitation_.environment};
        // The other schedulers' launchers would pass on no standard input.
        const bool in_slurm_job = theirs.reach.scheduler == launcher::Scheduler::slurm &&
                                  launcher::allocated_name(theirs.reach, theirs.names.front());
        auto login = launcher::Login::start(theirs, {.arguments = {"doctor", examiner_option},
                                                     .input = line_of(job::encode(request)),
                                                     .has_output = true,
                                                     .on_this_host = hosts_[number].is_own,
                                                     .by_scheduler = in_slurm_job});
        if (!login) return give_up(number, Standing::unreachable, login.error().message);
        visits_[number].login = std::move(*login);
        visits_[number].due = SteadyClock::now() + login_time();
    }

    void turn() {
        Poller poller;
        for (std::size_t number = 0; number < visits_.size(); ++number) {
            Visit& visit = visits_[number];
            if (!visit.login) continue;
            visit.login->watch(poller);
            if (visit.talking)
                poller.watch(visit.login->output(), POLLIN,
                             [&visit] { visit.talking = visit.lines.read(visit.login->output()); });
            if (visit.due) poller.wake_after(*visit.due - SteadyClock::now());
        }
        poller.watch(children_.descriptor(), POLLIN, [this] { children_.next(); });
        poller.wait();
        for (std::size_t number = 0; number < visits_.size(); ++number)
            if (visits_[number].login) attend(number);
    }

    void attend(std::size_t number) {
        Visit& visit = visits_[number];
        const std::optional<int> status = visit.login->status();
        if (status) visit.lines.read(visit.login->output());
        while (const auto line = visit.lines.next()) {
            if (line->version != HAWSER_VERSION)
                return give_up(number, Standing::other_version, line->version);
            if (!line->message.empty() && !hear(number, line->message))
                return give_up(number, Standing::other_version, HAWSER_VERSION ", but another build");
        }
        if (!status && (!visit.due || SteadyClock::now() < *visit.due)) return;
        const std::string words = visit.login->last_words();
        if (!status)
            return give_up(number, Standing::unreachable,
                           fmt::format("no answer within the --launch-timeout of {} s{}{}",
                                       std::chrono::duration<double>(login_time()).count(),
                                       words.empty() ? "" : ": ", words));
        // Shells give these two statuses, and srun passes on its errno.
        const bool lacking = *status == launcher::not_found_status ||
                             *status == launcher::cannot_run_status ||
                             words.find(invitation_.own_path + ": ") != std::string::npos;
        give_up(number, lacking && !visit.surveyed ? Standing::not_installed : Standing::unreachable,
                words.empty() ? fmt::format("the launch agent ended with status {}", *status) : words);
    }

    bool hear(std::size_t number, const std::string& message) {
        visits_[number].due.reset();
        if (std::exchange(visits_[number].surveyed, true)) {
            auto probes = job::decode<std::vector<Probe>>(message);
            if (probes) hosts_[number].probes = std::move(*probes);
            return probes.has_value();
        }
        auto survey = job::decode<Survey>(message);
        if (survey) hosts_[number].survey = std::move(*survey);
        return survey.has_value();
    }

    void give_up(std::size_t number, Standing standing, std::string detail) {
        hosts_[number].standing = standing;
        hosts_[number].detail = std::move(detail);
        visits_[number] = {};
    }

    void merge_aliases() {
        std::map<std::string, Host*> known;
        for (std::size_t number = 0; number < hosts_.size(); ++number) {
            if (!hosts_[number].examined()) continue;
            const auto [first, is_new] = known.try_emplace(hosts_[number].survey.identity, &hosts_[number]);
            if (is_new) continue;
            first->second->slots += hosts_[number].slots;
            give_up(number, Standing::alias, first->second->name);
        }
    }

    void call_peer_list(int patience_seconds) {
        PeerList peer_list{{}, patience_seconds};
        for (const Host& host : hosts_)
            peer_list.cards.push_back(host.examined() ? host.survey.card : std::vector<std::string>());
        const std::string line = line_of(job::encode(peer_list));
        // An examiner's patience starts again with each success, and is longer for a busy peer.
        const auto due = SteadyClock::now() + login_time() + std::chrono::seconds(5 * patience_seconds);
        for (Visit& visit : visits_) {
            if (!visit.login) continue;
            visit.login->say(line);
            visit.due = due;
        }
    }

    // A login that is killed may leave its examiner behind, as srun does.
    void part() {
        for (Visit& visit : visits_)
            if (visit.login) visit.login->end_input();
        const auto deadline = SteadyClock::now() + parting_time;
        for (Visit& visit : visits_)
            while (visit.login && !visit.login->status() && SteadyClock::now() < deadline) {
                Poller poller;
                poller.watch(children_.descriptor(), POLLIN, [this] { children_.next(); });
                poller.wake_after(deadline - SteadyClock::now());
                poller.wait();
            }
    }

    std::vector<Host>& hosts_;
    const launcher::Invitation& invitation_;
    launcher::SignalQueue children_;
    std::vector<Visit> visits_;  // By host.
};

}  // namespace

Result<> visit_hosts(std::vector<Host>& hosts, const launcher::Invitation& invitation, int patience_seconds) {
    launcher::raise_descriptor_limit();
    launcher::block_signals({SIGPIPE});
    auto children = launcher::SignalQueue::open({SIGCHLD});
    if (!children) return children.error();
    Visits(hosts, invitation, std::move(*children)).run(patience_seconds);
    return {};
}

}  // namespace hawser::cli::doctor
