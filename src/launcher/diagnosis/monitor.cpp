#include "launcher/diagnosis/monitor.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/kernel_files.hpp"
#include "base/text.hpp"
#include "launcher/diagnosis/literal.hpp"

namespace hawser::launcher {
namespace {

using namespace std::chrono_literals;

constexpr auto tick_time = 500ms;
// A rank that computes answers only if it has a helper thread, and one that waits only if it polls.
constexpr auto patience_with_busy = 200ms;
constexpr auto patience_with_waiting = 1s;

bool is_stopped(pid_t process) {
    const std::string line = read_kernel_file(fmt::format("/proc/{}/stat", process));
    const std::size_t state = line.rfind(") ") + 2;  // The program's name before it may hold anything.
    return state < line.size() && (line[state] == 'T' || line[state] == 't');
}

}  // namespace

Monitor::Rank* Monitor::find(int process) {
    const auto found = ranks_.find(process);
    return found == ranks_.end() ? nullptr : &found->second;
}

void Monitor::note_start(int node, int process, pid_t pid, Asker ask) {
    node_ = node;
    Rank& rank = ranks_[process];
    rank.pid = pid;
    rank.ask = std::move(ask);
    rank.changed_at = SteadyClock::now();
}

void Monitor::take_page(int process, pid_t holder, const Descriptor& memory) {
    Rank* rank = find(process);
    struct stat status {};
    if (!rank || fstat(memory.get(), &status) != 0 || status.st_size != sizeof(job::StatusPage)) return;
    Result<Mapping> mapping = Mapping::of(memory.get(), 0, sizeof(job::StatusPage));
    if (!mapping) return;
    rank->mapping.emplace(std::move(*mapping));
    rank->pid = holder;
    rank->finalized = rank->owes_answer = false;
    rank->entered_at_tick = 0;
    rank->changed_at = rank->calling_since = SteadyClock::now();
}

void Monitor::note_finish(int process) {
    Rank* rank = find(process);
    if (!rank) return;
    rank->finalized = true;
    rank->changed_at = SteadyClock::now();
}

void Monitor::note_disconnection(int process) {
    Rank* rank = find(process);
    if (!rank || !rank->mapping) return;
    const auto& words = rank->page().backtrace;
    const std::string copy(words.data(), strnlen(words.data(), words.size()));
    if (copy.empty()) return;
    rank->mapping.reset();
    coordinator_.send(RankEvent{process, Crashed{backtrace_in(copy)}});
}

void Monitor::note_exit(int process) {
    note_disconnection(process);
    ranks_.erase(process);
}

std::string Monitor::backtrace_in(std::string_view backtrace) {
    const std::string_view procedure = backtrace.substr(0, backtrace.find('\n'));
    std::string text =
        procedure.empty() ? "\n  Backtrace:" : fmt::format("\n  Backtrace, during {}:", printable(procedure));
    job::CodeAddress previous;
    bool recursing = false;
    for (const std::string_view line : split(backtrace.substr(procedure.size()), '\n')) {
        const std::string_view number = line.substr(0, line.find(' '));
        const job::CodeAddress frame{std::string(trimmed(line.substr(number.size()))),
                                     static_cast<std::uint64_t>(parse_integer(number).value_or(0))};
        if (frame != previous || frame.file.empty())
            text += "\n    " + symbols_.describe(frame).text;
        else if (!recursing)
            text += " (again and again)";
        recursing = frame == previous;
        if (symbols_.is_main(frame)) break;
        previous = frame;
    }
    return text;
}

void Monitor::sample(Rank& rank, Time now) {
    if (!rank.live()) return;
    const std::uint64_t left = rank.page().call_counter.left;
    const std::uint64_t entered = rank.page().call_counter.entered;
    if (entered == rank.entered && left == rank.left) return;
    if (now - rank.changed_at >= tick_time * 3 / 2) rank.calling_since = now;
    rank.entered = entered;
    rank.left = left;
    rank.changed_at = now;
}

Activity Monitor::activity_of(const Rank& rank, Time now) {
    if (!rank.live()) return rank.finalized ? Activity::finalized : Activity::starting;
    if (now - rank.changed_at < tick_time) return Activity::calling;
    return rank.entered == rank.left ? Activity::computing : Activity::waiting;
}

void Monitor::tick() {
    const Time now = SteadyClock::now();
    const double seconds = std::chrono::duration<double>(now - std::exchange(last_tick_, now)).count();
    bool all_waiting = true;
    for (auto& [process, rank] : ranks_) {
        sample(rank, now);
        const std::uint64_t calls = rank.entered - std::min(rank.entered_at_tick, rank.entered);
        rank.entered_at_tick = rank.entered;
        rank.calls_per_second = std::llround(static_cast<double>(calls) / seconds);
        all_waiting &= activity_of(rank, now) == Activity::waiting;
    }
    const int stalled = all_waiting ? static_cast<int>(ranks_.size()) : 0;
    if (std::exchange(stalled_, stalled) != stalled) coordinator_.send(Stalled{node_, stalled});
}

void Monitor::survey(const job::Question& question) {
    if (ranks_.empty()) return;
    question_ = question;
    asked_at_ = SteadyClock::now();
    for (auto& [process, rank] : ranks_) {
        rank.answer.reset();
        ask(rank);
    }
}

// One question at a time, so that they do not pile up before a rank that computes.
void Monitor::ask(Rank& rank) {
    if (rank.live() && !std::exchange(rank.owes_answer, true)) rank.ask(*question_);
}

void Monitor::hear(int process, job::RankStatus status) {
    Rank* rank = find(process);
    if (!rank) return;
    rank->owes_answer = false;
    if (!question_) return;
    if (status.serial == question_->serial)
        rank->answer = std::move(status);
    else
        ask(*rank);
}

void Monitor::watch(Poller& poller) {
    if (!ranks_.empty() || stalled_ != 0) poller.at(last_tick_ + tick_time, [this] { tick(); });
    if (!question_) return;
    Duration patience{};
    for (const auto& [process, rank] : ranks_)
        if (rank.live() && !rank.answer)
            patience = std::max<Duration>(patience, activity_of(rank, asked_at_) == Activity::waiting
                                                        ? patience_with_waiting
                                                        : patience_with_busy);
    poller.at(asked_at_ + patience, [this, serial = question_->serial] {
        if (question_->serial == serial) conclude_survey();
    });
}

void Monitor::conclude_survey() {
    Surveyed all{question_->serial, {}};
    const Time now = SteadyClock::now();
    for (auto& [process, rank] : ranks_) all.ranks.push_back(view_of(process, rank, now));
    coordinator_.send(all);
    question_.reset();
}

RankView Monitor::view_of(int process, Rank& rank, Time now) {
    sample(rank, now);
    RankView view;
    view.process = process;
    view.pid = rank.pid;
    view.activity = !rank.answer && is_stopped(rank.pid) ? Activity::stopped : activity_of(rank, now);
    const bool calling = view.activity == Activity::calling;
    view.milliseconds =
        std::chrono::floor<std::chrono::milliseconds>(now - (calling ? rank.calling_since : rank.changed_at))
            .count();
    view.calls_per_second = calling ? rank.calls_per_second : 0;
    if (rank.answer) view.status = std::move(*rank.answer);
    const auto place = [&](job::Wait& wait) {
        wait.place = symbols_.place_of(std::exchange(wait.stack_trace, {}), wait.place);
    };
    std::ranges::for_each(view.status.waits, place);
    place(view.status.poll);
    if (!view.status.waits.empty())
        view.procedure = view.status.waits.front().procedure;
    else if (rank.live() && question_->in_detail)
        view.procedure = read_literal(
            rank.pid, reinterpret_cast<std::uintptr_t>(rank.page().call_counter.procedure.load()));
    return view;
}

}  // namespace hawser::launcher
