#include "launcher/coordinator/coordinator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <set>

#include "base/text.hpp"
#include "job/notice_merger.hpp"
#include "job/report.hpp"
#include "launcher/coordinator/debugger_interface.hpp"
#include "launcher/coordinator/input_reader.hpp"
#include "launcher/coordinator/job_map.hpp"
#include "launcher/coordinator/job_output.hpp"
#include "launcher/coordinator/jobs.hpp"
#include "launcher/coordinator/name_service.hpp"
#include "launcher/coordinator/refusals.hpp"
#include "launcher/coordinator/verdict.hpp"
#include "launcher/diagnosis/job_diagnosis.hpp"
#include "launcher/report/profiler.hpp"
#include "launcher/signals.hpp"
#include "launcher/tree/branches.hpp"

namespace hawser::launcher {
namespace {

// For a script to pass on its program's status, for ranks to obey SIGTERM after a failure, and for
// a stalled reader to take the last output of a job that was told to end.
constexpr auto short_wait = std::chrono::seconds(1);
// For hosts to report the end of the ranks that they killed when the grace was over.
constexpr auto time_to_report = std::chrono::milliseconds(500);
constexpr std::size_t largest_backlog = 1 << 20;
constexpr int timeout_status = 124;

class Coordinator {
public:
    Coordinator(ChannelToAgent& agent, Plan& plan, const CommandLine& command_line, SignalQueue signals,
                report::Profiler& profiler)
        : hosts_(agent, plan.root,
                 [this](const FromAgent& news) {
                     std::visit([this](const auto& each) { this->hear(each); }, news);
                 }),
          jobs_(
              plan, command_line, hosts_, [this](const Launch& launch) { return start(launch); },
              [this](int process, const job::Answer& said) { answer(process, said); }),
          names_([this](int process, const job::Answer& said) { answer(process, said); }),
          singleton_(plan.singleton),
          launch_(jobs_.first().launch),
          command_line_(command_line),
          signals_(std::move(signals)),
          profiler_(profiler),
          input_reader_(launch_.console.terminal_input,
                        [this](std::string bytes) { give_input(std::move(bytes)); }),
          output_(command_line.output, launch_.console),
          notices_(plan.root.names, launch_.size()),
          verdict_(jobs_.first().verdict) {
        // The process that a singleton's mpirun serves is not among its agents' ranks.
        if (!singleton_)
            job_diagnosis_.emplace(jobs_, hosts_, [this](const std::string& lines) { print(lines); });
        if (command_line.timeout != Duration{}) time_out_at_ = SteadyClock::now() + command_line.timeout;
    }

    Outcome run() {
        for (const std::string& remark : command_line_.remarks) print(fmt::format("hawser: {}\n", remark));
        if (launch_.names.size() == 1)
            launch();
        else if (const auto opened = hosts_.open_links())
            hosts_.grow();
        else
            verdict_.fail({1, opened.error().message});
        while (!overdue() && (launched_ ? !hosts_.done() : !verdict_.must_end())) turn();
        const bool abandons = launched_ && !hosts_.done();
        if (abandons) note_abandonment();
        const bool agent_is_stuck = abandons && !hosts_.agent_is_done();
        hosts_.dismiss(leave_at_);

        for (OutputWriter& each : output_.writers()) each.lines().close_all();
        print(notices_.take_all());
        conclude_check();
        if (totals_) print(job::describe_counters(*totals_));
        write_profile();
        finish_output();
        const Failure failure = first_failure();
        if (!failure.text.empty() && !refusals_.explain(failure))
            print(fmt::format("hawser: {}\n", failure.text));
        finish_output();
        return {failure.status, keyboard_interrupts_ > 0 && failure.status == 128 + SIGINT, agent_is_stuck};
    }

private:
    void launch() {
        launched_ = true;
        if (singleton_) return;
        launch_.held = DebuggerInterface::is_watched();
        input_reader_.serve(launch_.input_nodes().size());
        if (const Result<> started = start(launch_); !started) verdict_.fail({1, started.error().message});
    }

    Result<> start(const Launch& launch) {
        if (auto opened = output_.introduce(launch); !opened) return opened;
        hosts_.send(launch);
        return {};
    }

    // The user has told the job to end. mpirun is gone soon after the grace, whatever hosts and readers do.
    void leave_after(Duration grace, Failure reason) {
        const auto deadline = SteadyClock::now() + grace + time_to_report;
        if (!leave_at_) reason_to_leave_ = std::move(reason);
        leave_at_ = std::min(deadline, leave_at_.value_or(deadline));
    }

    bool overdue() const { return leave_at_ && SteadyClock::now() >= *leave_at_; }

    void note_abandonment() {
        for (Job& job : jobs_.all()) job.verdict.stop_waiting();
        verdict_.fail(reason_to_leave_);
        if (const std::vector<std::string> silent = hosts_.unfinished_hosts(); !silent.empty())
            print(fmt::format("hawser: no word came from {}; ranks there end when their host misses mpirun\n",
                              job::describe_hosts(silent)));
    }

    void conclude_check() {
        if (!job_diagnosis_) return;
        Findings& findings = job_diagnosis_->findings();
        print(findings.take_all());
        profiler_.note_findings(findings.entries());
        if (findings.count(job::Severity::error) != 0 && first_failure().status == 0) verdict_.fail({1, ""});
    }

    void write_profile() {
        for (const Job& job : jobs_.all()) profiler_.note_job(job.launch);
        const auto [lines, failed] = profiler_.write(first_failure());
        print(lines);
        if (failed && first_failure().status == 0) verdict_.fail({1, ""});
    }

    Failure first_failure() {
        for (const Job& job : jobs_.all())
            if (const auto& failure = job.verdict.first_failure()) return *failure;
        return {0, ""};
    }

    void turn() {
        Poller poller;
        print(notices_.take_due([&](Duration left) { poller.wake_after(left); }));
        watch_console(poller);
        if (!launched_ && verdict_.must_end()) return;
        end_if_failed(poller);
        if (const bool behind = output_.backlog() > largest_backlog; behind != paused_)
            hosts_.send(PauseOutput{paused_ = behind});
        jobs_.tidy();
        for (Job& job : jobs_.all()) {
            for (auto& [node, cards] : job.cards.take_answers())
                hosts_.send(CardsFound{job.launch.first, node, std::move(cards)});
            for (const Absent& absent : job.verdict.take_absences()) hosts_.send(absent);
        }
        if (jobs_.over() && !std::exchange(closed_, true)) hosts_.send(Close{});
        input_reader_.watch(poller);
        if (singleton_ && jobs_.first().running > 0)
            poller.watch(singleton_->descriptor(), singleton_->events(), [this] { hear_singleton(); });
        names_.watch(poller);
        if (job_diagnosis_ && launched_) job_diagnosis_->watch(poller);
        profiler_.watch(poller, hosts_);
        hosts_.watch(poller);
        const Duration slept = poller.wait();
        if (!paused_)
            for (OutputWriter& each : output_.writers()) each.lines().pass(slept);
    }

    void finish_output() {
        hosts_done_ = true;
        for (bool stalled = false; !stalled;) {
            Poller poller;
            watch_console(poller);
            if (output_.backlog() == 0) return;
            if (leave_at_)
                poller.at(std::min(*leave_at_, SteadyClock::now() + short_wait), [&] { stalled = true; });
            poller.wait();
        }
        verdict_.fail({reason_to_leave_.status, ""});  // Output is lost.
    }

    void watch_console(Poller& poller) {
        for (OutputWriter& each : output_.writers()) {
            each.watch(poller);
            // As any program does, the job ends in silence when its reader has had enough.
            if (each.error() == EPIPE)
                verdict_.fail({128 + SIGPIPE, ""});
            else if (each.error() != 0)
                verdict_.fail({1, fmt::format("cannot write the job's output: {}", strerror(each.error()))});
        }
        poller.watch(signals_.descriptor(), POLLIN, [this] {
            while (const auto signal = signals_.next()) forward(*signal);
        });
        if (leave_at_) poller.wake_after(*leave_at_ - SteadyClock::now());
        if (time_out_at_) poller.at(*time_out_at_, [this] { time_out(); });
    }

    void time_out() {
        time_out_at_.reset();
        const double seconds = std::chrono::duration<double>(command_line_.timeout).count();
        const Failure failure{timeout_status,
                              fmt::format("the job was ended at its --timeout of {} s", seconds)};
        leave_after(command_line_.grace, failure);
        if (!job_diagnosis_ || !launched_ || hosts_done_ || ending_) return verdict_.fail(failure);
        // The survey and the ranks' time to exit share the grace.
        time_to_exit_ = std::min<Duration>(short_wait, command_line_.grace / 2);
        ending_signal_ = command_line_.exit_policy.timeout_signal;
        survey_due_ = SteadyClock::now() + command_line_.grace - time_to_exit_;
        job_diagnosis_->show("time is up. This is what the job is doing:",
                             [this, failure] { verdict_.fail(failure); });
    }

    void end_if_failed(Poller& poller) {
        if (survey_due_ && !ending_) poller.at(*survey_due_, [this] { verdict_.fail(reason_to_leave_); });
        for (Job& job : jobs_.all()) {
            if (job.verdict.awaits_status()) {
                if (!job.status_due) job.status_due = SteadyClock::now() + short_wait;
                poller.at(*job.status_due, [&job] { job.verdict.stop_waiting(); });
            }
            // What ends a spawned job ends them all.
            if (const auto& failure = job.verdict.first_failure();
                failure && job.launch.spawned() && job.verdict.must_end())
                verdict_.fail(*failure);
        }
        if (verdict_.must_end() && !ending_) end(ending_signal_, time_to_exit_);
        // Ranks that outlast the signal must not wait for the dead. Before it, they would only add
        // errors of their own to the first one.
        if (ending_ || verdict_.outlives_deaths())
            for (const job::Death& death : std::exchange(unannounced_deaths_, {})) hosts_.send(death);
    }

    void end(int signal, Duration grace) {
        ending_ = closed_ = true;
        hosts_.send(End{signal, std::chrono::ceil<std::chrono::milliseconds>(grace).count()});
    }

    void forward(ReceivedSignal signal) {
        if (!launched_ && signal.number == SIGTSTP) return suffer_signal(SIGTSTP);
        if (!launched_ && (signal.number == SIGUSR1 || signal.number == SIGUSR2)) return;
        if (signal.number == SIGUSR1 || signal.number == SIGUSR2) return hosts_.send(Signal{signal.number});
        if (signal.number == SIGTSTP) {
            hosts_.send(Signal{SIGTSTP});
            hosts_.flush();
            suffer_signal(SIGTSTP);
            return hosts_.send(Signal{SIGCONT});
        }
        for (Job& job : jobs_.all()) job.verdict.interrupted(signal.number);
        if (hosts_done_) verdict_.fail({128 + signal.number, ""});  // Output may be lost.
        const bool again = signal.number == SIGINT && signal.from_terminal && ++keyboard_interrupts_ > 1;
        const Duration grace = again ? Duration{} : command_line_.grace;
        const Failure failure{128 + signal.number, "the job was ended by " + describe_signal(signal.number)};
        leave_after(grace, failure);
        if (!launched_) return verdict_.fail(failure);
        end(signal.number, grace);
    }

    void give_input(std::string bytes) {
        if (launch_.console.terminal_input && bytes.ends_with('\n')) output_.note_new_line();
        hosts_.send(Input{std::move(bytes)});
    }

    void hear(const InputTaken& news) { input_reader_.note_taken(news.wants_more); }
    void hear(const HostMap& host) { print(map_.add(launch_, host)); }
    void hear(const Failure& failure) { verdict_.fail(failure); }
    void hear(const Done&) {}
    void hear(const Summons&) {}
    void hear(const CardsWanted& wanted) {
        if (Job* job = jobs_.of(wanted.first)) job->cards.ask(wanted);
    }
    void hear(const NodeNotice& news) {
        notices_.post_from_node(news.node, news.what.notice);
        profiler_.hear(news);
    }

    void hear(const placement::PlacementNotice& notice) {
        if (placement_notices_.insert(notice.kind).second)
            print(fmt::format("hawser: {}\n", printable(notice.text)));
    }

    void hear(const Started& host) {
        if (debugger_.add(launch_, host) && launch_.held) hosts_.send(Release{});
    }

    void hear(const Stalled& news) {
        if (job_diagnosis_ && !ending_) job_diagnosis_->hear(news);
    }

    void hear(const Surveyed& news) {
        if (job_diagnosis_) job_diagnosis_->hear(news);
    }

    void hear(const Unreached& news) { jobs_.note_unreached(news); }

    // No rank starts until every host of its job has answered.
    void hear(const Arrived& arrival) {
        if (closed_) return hosts_.send(Close{});
        if (paused_) hosts_.send(PauseOutput{true});
        if (jobs_.note_arrival(arrival) && !verdict_.must_end()) launch();
    }

    void hear(const RankEvent& event) {
        // Output may come after its job has been forgotten.
        if (const auto* output = std::get_if<Output>(&event.what)) return show(event.rank, *output);
        Job* job = jobs_.of(event.rank);
        if (!job) return;
        profiler_.hear(job->launch, event);
        const int rank = event.rank - job->launch.first;
        if (const auto* how = std::get_if<Exited>(&event.what)) jobs_.note_exit(*job, rank, *how);
        if (!job->cancelled) std::visit([&](const auto& what) { hear(*job, rank, what); }, event.what);
    }

    void hear_singleton() {
        if (!singleton_) return;
        singleton_->flush();
        bool finished = false;
        while (const auto message = singleton_->receive()) {
            if (const auto* rpc = std::get_if<job::LauncherRpc>(&*message)) hear(RankEvent{0, *rpc});
            finished |= std::holds_alternative<job::Finish>(*message);
        }
        if (!finished && !singleton_->ended()) return;
        if (!finished) verdict_.fail({1, ""});  // Whoever started it reports its end.
        hear(RankEvent{0, Exited{}});
    }

    void answer(int process, const job::Answer& said) {
        if (singleton_ && process == 0)
            singleton_->send(said);
        else
            hosts_.send(Reply{process, said});
    }

    void hear(Job&, int, const Output&) {}
    void hear(Job&, int, const job::Profile&) {}
    void hear(Job&, int, const ClockReading&) {}

    void hear(Job& job, int rank, const Joined&) {
        job.verdict.joined(rank);
        jobs_.note_joined(job, rank);
    }

    void hear(Job& job, int rank, const job::Notify& message) {
        notices_.post(job.launch.first + rank, job.launch.ranks[rank].node, message.notice);
    }

    void hear(Job& job, int rank, const job::CollectiveLogs& logs) {
        if (job_diagnosis_) job_diagnosis_->hear(job, rank, logs);
    }

    void hear(Job&, int, const job::Finding& finding) {
        if (job_diagnosis_) job_diagnosis_->hear(finding);
    }

    void hear(Job& job, int rank, const job::HoldsMet& news) {
        if (job_diagnosis_) job_diagnosis_->hear(job.launch.first + rank, news);
    }

    static void hear(Job& job, int rank, const Crashed& crash) { job.verdict.crashed(rank, crash); }
    static void hear(Job& job, int rank, const job::Abort& abort) { job.verdict.aborted(rank, abort); }

    void hear(Job& job, int rank, const NotStarted& news) {
        const Launch& launch = job.launch;
        jobs_.cancel(job, launch.names.size() == 1
                              ? news.text
                              : fmt::format("on {}, {}", launch.names[launch.ranks[rank].node], news.text));
    }

    void hear(Job& job, int rank, const Exited& how) {
        if (const std::optional<std::string> outlived = job.verdict.exited(rank, how)) {
            print(fmt::format("hawser: {}\n", *outlived));
            unannounced_deaths_.push_back({rank, job.launch.job_id});  // A child may hold its socket open.
        }
        if (job.verdict.left_unfinished(rank)) hosts_.send(job::Death{rank, job.launch.job_id});
        names_.forget(job.launch.first + rank);
    }

    static void hear(Job& job, int rank, const job::Began& began) {
        job.verdict.began(rank, began.has_world);
    }
    static void hear(Job& job, int, const CardOf& card) { job.cards.publish(card); }

    void hear(Job& job, int rank, const job::LauncherRpc& rpc) {
        const int process = job.launch.first + rank;
        if (const auto* naming = std::get_if<job::Naming>(&rpc.what))
            names_.serve(process, rpc.ticket, *naming);
        else if (closed_)
            answer(process, {rpc.ticket, "the job is ending", {}, {}});
        else
            jobs_.spawn(process, rpc.ticket, std::get<job::Spawn>(rpc.what));
    }

    void hear(Job& job, int rank, const Disconnected&) {
        job.verdict.disconnected(rank);
        names_.forget(job.launch.first + rank);
        unannounced_deaths_.push_back({rank, job.launch.job_id});
    }

    void hear(Job& job, int rank, const job::Finish& finish) {
        job.verdict.finished(rank);
        names_.forget(job.launch.first + rank);
        if (finish.counters.size() != counter_table.size()) return;
        if (!totals_) totals_.emplace();
        for (std::size_t i = 0; i < finish.counters.size(); ++i) totals_->values[i] += finish.counters[i];
    }

    std::string name_of(int process) {
        const Job* job = jobs_.of(process);
        return job ? job->verdict.name(process - job->launch.first) : "a spawned rank";
    }

    void show(int process, const Output& output) {
        output_.store(process, output.stream, output.bytes);
        if (!output_.is_shown(output.stream)) return;
        if (output.bytes.empty() || (output.stream == Stream::output && !launch_.console.merged))
            output_.show(process, output.stream, output.bytes);
        else if (const std::string kept = refusals_.without_repeats(process, name_of(process), output.bytes);
                 !kept.empty())
            output_.show(process, output.stream, kept);
    }

    void print(const std::string& lines) { output_.print(lines); }

    Branches hosts_;
    Jobs jobs_;
    NameService names_;
    JobMap map_;
    std::set<placement::PlacementNotice::Kind> placement_notices_;  // Those that have been printed.
    std::optional<ChannelToRank>& singleton_;
    Launch& launch_;
    const CommandLine& command_line_;
    SignalQueue signals_;
    report::Profiler& profiler_;
    InputReader input_reader_;
    JobOutput output_;
    DebuggerInterface debugger_;
    job::NoticeMerger notices_;
    Refusals refusals_;
    Verdict& verdict_;  // The first job's, which also speaks for mpirun as a whole.
    std::optional<JobDiagnosis> job_diagnosis_;
    std::optional<Counters> totals_;
    std::vector<job::Death> unannounced_deaths_;
    std::optional<SteadyClock::time_point> time_out_at_;
    std::optional<SteadyClock::time_point>
        survey_due_;  // The job is ended then, even if hosts have not answered.
    std::optional<SteadyClock::time_point> leave_at_;
    Failure reason_to_leave_;
    int ending_signal_ = command_line_.exit_policy.failure_signal;
    Duration time_to_exit_ = short_wait;
    int keyboard_interrupts_ = 0;
    bool launched_ = false;
    bool paused_ = false;
    bool ending_ = false;
    bool closed_ = false;  // No job will be spawned any more.
    bool hosts_done_ = false;
};

}  // namespace

Result<Outcome> coordinate(ChannelToAgent& agent, Plan& plan, const CommandLine& command_line) {
    // Blocked, these become errors of the write or read that would have raised them.
    block_signals({SIGPIPE, SIGXFSZ, SIGTTIN});
    auto signals = SignalQueue::open({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP});
    if (!signals) return signals.error();
    auto profiler =
        report::Profiler::open(command_line.report_file, command_line.trace_file, command_line.findings_file);
    if (!profiler) return profiler.error();
    return Coordinator(agent, plan, command_line, std::move(*signals), *profiler).run();
}

}  // namespace hawser::launcher
