#include "launcher/coordinator/coordinator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "job/report.hpp"
#include "launcher/coordinator/inlet.hpp"
#include "launcher/coordinator/notice_board.hpp"
#include "launcher/coordinator/outlet.hpp"
#include "launcher/coordinator/verdict.hpp"
#include "launcher/signals.hpp"
#include "launcher/tree/branches.hpp"

namespace hawser::launcher {
namespace {

// For a script to pass on its program's status, for ranks to obey SIGTERM after a failure, and for
// a stalled reader to take the last output of a job that was told to end.
constexpr auto short_wait = std::chrono::seconds(1);
constexpr std::size_t largest_backlog = 1 << 20;
constexpr int timeout_status = 124;

class Coordinator {
public:
    Coordinator(ChannelToAgent& agent, Plan& plan, const CommandLine& command_line, SignalQueue signals)
        : hosts_(agent, plan.root,
                 [this](const FromAgent& news) {
                     std::visit([this](const auto& each) { this->hear(each); }, news);
                 }),
          launch_(plan.launch),
          command_line_(command_line),
          signals_(std::move(signals)),
          inlet_(launch_.console.terminal_input, [this](std::string bytes) { give_input(std::move(bytes)); }),
          notices_(launch_),
          verdict_(launch_) {
        outlets_.emplace_back(STDOUT_FILENO, command_line.tag_output);
        if (!launch_.console.merged) outlets_.emplace_back(STDERR_FILENO, command_line.tag_output);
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
        while (launched_ ? !hosts_.done() : !verdict_.must_end()) turn();
        hosts_.dismiss();

        for (Outlet& each : outlets_) each.lines().close_all();
        print(notices_.take_all());
        if (totals_) print(job::describe_counters(*totals_));
        finish_output();
        const Failure failure = verdict_.first_failure().value_or(Failure{0, ""});
        if (!failure.text.empty()) print(fmt::format("hawser: {}\n", failure.text));
        finish_output();
        return {failure.status, keyboard_interrupts_ > 0 && failure.status == 128 + SIGINT};
    }

private:
    void launch() {
        launched_ = true;
        hosts_.send(launch_);
    }

    void turn() {
        Poller poller;
        print(notices_.take_due(poller));
        watch_console(poller);
        if (!launched_ && verdict_.must_end()) return;
        end_if_failed(poller);
        if (const bool behind = backlog() > largest_backlog; behind != paused_)
            hosts_.send(PauseOutput{paused_ = behind});
        if (launched_) inlet_.watch(poller);
        hosts_.watch(poller);
        const Duration slept = poller.wait();
        if (!paused_)
            for (Outlet& each : outlets_) each.lines().pass(slept);
    }

    void finish_output() {
        hosts_done_ = true;
        for (bool stalled = false; !stalled;) {
            Poller poller;
            watch_console(poller);
            if (backlog() == 0) return;
            if (impatient_) poller.at(SteadyClock::now() + short_wait, [&] { stalled = true; });
            poller.wait();
        }
    }

    void watch_console(Poller& poller) {
        for (Outlet& each : outlets_) {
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
        if (time_out_at_) poller.at(*time_out_at_, [this] { time_out(); });
    }

    void time_out() {
        time_out_at_.reset();
        impatient_ = true;
        const double seconds = std::chrono::duration<double>(command_line_.timeout).count();
        verdict_.fail({timeout_status, fmt::format("the job was ended at its --timeout of {} s", seconds)});
    }

    void end_if_failed(Poller& poller) {
        if (verdict_.awaits_status()) {
            if (!status_due_) status_due_ = SteadyClock::now() + short_wait;
            poller.at(*status_due_, [this] { verdict_.stop_waiting(); });
        }
        if (verdict_.must_end() && !ending_) end(SIGTERM, short_wait);
        // Ranks that outlast the signal must not wait for the dead. Before it, they would only add
        // errors of their own to the first one.
        if (ending_)
            for (const int rank : std::exchange(unannounced_deaths_, {})) hosts_.send(job::Death{rank});
    }

    void end(int signal, Duration grace) {
        ending_ = true;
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
        impatient_ = true;
        verdict_.interrupted(signal.number);
        if (hosts_done_) verdict_.fail({128 + signal.number, ""});  // Output may be lost.
        const bool again = signal.number == SIGINT && signal.from_terminal && ++keyboard_interrupts_ > 1;
        if (!launched_)
            return verdict_.fail(
                {128 + signal.number, "the job was ended by " + describe_signal(signal.number)});
        end(signal.number, again ? Duration{} : command_line_.grace);
    }

    void give_input(std::string bytes) {
        const Console& console = launch_.console;
        if (console.terminal_input && bytes.ends_with('\n'))
            for (std::size_t i = 0; i < outlets_.size(); ++i)
                if (console.terminal_output[i]) outlets_[i].lines().note_new_line();
        hosts_.send(Input{std::move(bytes)});
    }

    void hear(const InputTaken&) { inlet_.note_taken(); }
    void hear(const Failure& failure) { verdict_.fail(failure); }
    void hear(const Done&) {}
    void hear(const NodeNotice& news) { notices_.post_from_node(news.node, news.what.notice); }

    // No rank starts until every host has answered. Names that led to one host become its first node.
    void hear(const Arrived& arrival) {
        identities_[arrival.node] = arrival.identity;
        if (identities_.size() < launch_.names.size() || verdict_.must_end()) return;
        std::map<std::string, int> first_nodes;
        for (const auto& [node, identity] : identities_) first_nodes.try_emplace(identity, node);
        for (Assignment& rank : launch_.ranks) rank.node = first_nodes[identities_[rank.node]];
        launch();
    }

    void hear(const RankEvent& event) {
        if (event.rank >= 0 && event.rank < launch_.size())
            std::visit([&](const auto& what) { hear(event.rank, what); }, event.what);
    }

    void hear(int rank, const Joined&) { verdict_.joined(rank); }
    void hear(int rank, const job::Notify& message) { notices_.post(rank, message.notice); }
    void hear(int rank, const job::Abort& abort) { verdict_.aborted(rank, abort); }
    void hear(int rank, const Exited& how) { verdict_.exited(rank, how); }

    void hear(int rank, const job::Card& card) {
        cards_[rank] = card.bytes;
        if (std::ssize(cards_) < launch_.size()) return;
        job::Cards all;
        for (auto& [owner, bytes] : std::exchange(cards_, {})) all.by_rank.push_back(std::move(bytes));
        hosts_.send(all);
    }

    void hear(int rank, const Disconnected&) {
        verdict_.disconnected(rank);
        unannounced_deaths_.push_back(rank);
    }

    void hear(int rank, const Output& output) {
        LineMerger& lines = (output.stream == Stream::output ? outlets_.front() : outlets_.back()).lines();
        if (output.bytes.empty())
            lines.close(rank);
        else
            lines.add(rank, output.bytes);
    }

    void hear(int rank, const job::Finish& finish) {
        verdict_.finished(rank);
        if (finish.counters.size() != counter_table.size()) return;
        if (!totals_) totals_.emplace();
        for (std::size_t i = 0; i < finish.counters.size(); ++i) totals_->values[i] += finish.counters[i];
    }

    void print(const std::string& lines) {
        if (!lines.empty()) outlets_.back().lines().add(LineMerger::launcher, lines);
    }

    std::size_t backlog() const { return std::max(outlets_.front().backlog(), outlets_.back().backlog()); }

    Branches hosts_;
    Launch& launch_;
    const CommandLine& command_line_;
    SignalQueue signals_;
    Inlet inlet_;
    std::vector<Outlet> outlets_;  // Output, then error unless it is the same file.
    NoticeBoard notices_;
    Verdict verdict_;
    std::map<int, std::string> identities_;  // By node.
    std::map<int, std::string> cards_;
    std::optional<Counters> totals_;
    std::vector<int> unannounced_deaths_;
    std::optional<SteadyClock::time_point> time_out_at_;
    std::optional<SteadyClock::time_point> status_due_;
    int keyboard_interrupts_ = 0;
    bool launched_ = false;
    bool paused_ = false;
    bool ending_ = false;
    bool impatient_ = false;  // The user wants mpirun gone, even if its reader has stalled.
    bool hosts_done_ = false;
};

}  // namespace

Result<Outcome> coordinate(ChannelToAgent& agent, Plan& plan, const CommandLine& command_line) {
    // Blocked, these become errors of the write or read that would have raised them.
    block_signals({SIGPIPE, SIGXFSZ, SIGTTIN});
    auto signals = SignalQueue::open({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP});
    if (!signals) return signals.error();
    return Coordinator(agent, plan, command_line, std::move(*signals)).run();
}

}  // namespace hawser::launcher
