// What a rank sends its launcher, and when.
#include <algorithm>
#include <map>
#include <new>
#include <string_view>

#include "job/wire.hpp"
#include "profile/recorder.hpp"

namespace hawser::profile {
namespace {

using namespace std::chrono_literals;

// Summaries come ever more seldom, so that a short job has some and a large one does not swamp mpirun.
constexpr Duration first_interval = 10ms;
constexpr Duration longest_delivery_interval = 500ms;
constexpr Duration interval_for_each_rank = 2ms;
// Polls that are further apart than this have work between them, which a trace should show.
constexpr Duration longest_gap_in_run = 1ms;

}  // namespace

void Recorder::trace(Thread& thread, const char* procedure, Ticks start, Ticks end, const Details& details) {
    end_run(thread);
    if (!timeline_) return;
    timeline_->add({.start = start,
                    .end = end,
                    .thread = thread.number,
                    .peer = observe::name_of(engine_.peers(), details.peer),
                    .tag = details.tag,
                    .bytes = details.bytes,
                    .requests = details.requests,
                    .nested = thread.depth != 0},
                   procedure, details.comm ? label_of(*details.comm) : "");
}

void Recorder::extend_run(Thread& thread, const PollRun& more) {
    PollRun& run = thread.run;
    if (more.start - run.end > clock_.ticks(longest_gap_in_run)) end_run(thread);
    if (run.calls == 0) {
        run = more;
        return;
    }
    if (run.procedure != more.procedure) run.procedure = nullptr;
    run.end = std::max(run.end, more.end);
    run.calls += more.calls;
}

void Recorder::end_run(Thread& thread) {
    const PollRun run = std::exchange(thread.run, {});
    if (run.calls == 0 || !timeline_) return;
    timeline_->add({.start = run.start,
                    .end = run.end,
                    .thread = thread.number,
                    .peer = {},
                    .polls = run.calls,
                    .nested = thread.depth != 0},
                   run.procedure ? run.procedure : "several", "");
}

job::profile::Summary Recorder::summary(Ticks now) const {
    job::profile::Summary summary;
    summary.job = engine_.job().placement().job_id;
    summary.start = clock_.moment(started_);
    summary.end = clock_.moment(now);
    summary.in_mpi = clock_.nanoseconds(busy_ + (open_calls_ == 0 ? 0 : now - busy_since_));
    summary.crowded = engine_.progress().crowded();
    summary.threads = static_cast<std::uint32_t>(threads_.size());

    std::map<std::string_view, job::profile::Procedure> procedures;  // A name may be in several places.
    const auto add = [&](const Tally& tally) {
        job::profile::Procedure& sum = procedures[tally.procedure];
        sum.name = tally.procedure;
        sum.calls += tally.calls;
        sum.timed_calls += tally.timed_calls;
        sum.time += clock_.nanoseconds(tally.ticks);
        sum.longest = std::max(sum.longest, clock_.nanoseconds(tally.longest));
        sum.bytes += tally.bytes;
    };
    for (const auto& [procedure, tally] : tallies_) add(tally);
    std::vector<std::pair<Delay, WaitKind>> unsettled;
    for (const auto& [id, thread] : threads_) {
        Ticks until = now;
        for (std::size_t depth = thread.depth; depth-- > 0;) {
            const Frame& frame = thread.frames[depth];
            const Tally& tally = *frame.tally;
            const Ticks length = std::exchange(until, frame.start) - frame.start - frame.nested;
            add({tally.procedure, tally.wait_kind, tally.synchronises, 1, 1, 0, length, length});
            summary.open_calls.push_back({tally.procedure, thread.number, clock_.moment(frame.start)});
            for (const Delay& delay : frame.delays) unsettled.emplace_back(delay, tally.wait_kind);
        }
    }
    for (auto& [name, sum] : procedures) {
        if (site_times_) site_times_->summarise(clock_, sum);
        summary.procedures.push_back(std::move(sum));
    }

    traffic_statistics_.summarise(clock_, unsettled, summary);
    if (timeline_) timeline_->summarise(summary);
    const auto& counters = engine_.services().counters.values;
    summary.counters.assign(counters.begin(), counters.end());
    return summary;
}

void Recorder::deliver(bool finished) noexcept {
    const Ticks now = clock_.now();
    const Duration longest =
        std::max(longest_delivery_interval, engine_.job().placement().size * interval_for_each_rank);
    delivery_interval_ = std::clamp(2 * delivery_interval_, first_interval, longest);
    delivery_due_ = now + clock_.ticks(delivery_interval_);
    try {
        if (last_thread_) settle_polls(last_thread_->second, now);
        for (auto& [id, thread] : threads_) end_run(thread);
        if (timeline_) timeline_->flush();
        clock_.calibrate();
        job::profile::Summary all = summary(now);
        all.finished = finished;
        engine_.job().tell_agent(job::Profile{job::encode(job::profile::Part(std::move(all)))});
    } catch (const std::bad_alloc&) {
        return;  // The next may get through, and the page says so if the last did not.
    }
}

}  // namespace hawser::profile
