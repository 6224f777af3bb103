// Calls, and what they move.
#include "profile/recorder.hpp"

#include <algorithm>
#include <array>
#include <new>
#include <string_view>

#include "p2p/partitioned.hpp"

namespace hawser::profile {

namespace {

using namespace std::string_view_literals;

constexpr Duration long_call = std::chrono::microseconds(500);

// What waits in any other procedure waits in a collective of some sort.
constexpr std::array point_to_point_prefixes{
    "MPI_Send"sv,      "MPI_Ssend"sv,    "MPI_Rsend"sv,       "MPI_Bsend"sv,   "MPI_Recv"sv,
    "MPI_Mrecv"sv,     "MPI_Probe"sv,    "MPI_Mprobe"sv,      "MPI_Iprobe"sv,  "MPI_Improbe"sv,
    "MPI_Wait"sv,      "MPI_Test"sv,     "MPI_Put"sv,         "MPI_Request"sv, "MPI_Buffer_"sv,
    "MPI_Win_start"sv, "MPI_Win_wait"sv, "MPI_Win_complete"sv};

constexpr std::array synchronising_procedures{"MPI_Barrier"sv,
                                              "MPI_Allreduce"sv,
                                              "MPI_Allgather"sv,
                                              "MPI_Allgatherv"sv,
                                              "MPI_Alltoall"sv,
                                              "MPI_Reduce_scatter"sv,
                                              "MPI_Reduce_scatter_block"sv,
                                              "MPI_Comm_dup"sv,
                                              "MPI_Comm_split"sv,
                                              "MPI_Finalize"sv};

}  // namespace

Recorder::Recorder(Engine& engine, observe::PollCountdowns& countdowns)
    : engine_(engine),
      polls_(countdowns, clock_, engine.progress().crowded()),
      traffic_statistics_(engine.peers()),
      started_(clock_.now()) {
    const job::Placement& placement = engine.job().placement();
    if (placement.reported) site_times_.emplace();
    if (placement.traced)
        timeline_.emplace(engine.job(), clock_, engine.services().settings.trace_limit / placement.size);
    deliver();
}

Recorder::Thread& Recorder::this_thread() {
    if (const pthread_t self = pthread_self(); !last_thread_ || last_thread_->first != self) {
        const auto [entry, is_new] = threads_.try_emplace(self);
        if (is_new) entry->second.number = static_cast<std::uint32_t>(threads_.size() - 1);
        last_thread_ = &*entry;
    }
    return last_thread_->second;
}

// The helper thread sends too, and is none of the program's.
Recorder::Frame* Recorder::current_frame() {
    const pthread_t self = pthread_self();
    if (last_thread_ && last_thread_->first == self) return last_thread_->second.frame();
    const auto known = threads_.find(self);
    return known == threads_.end() ? nullptr : known->second.frame();
}

Recorder::Tally& Recorder::tally_of(const char* procedure) {
    if (const auto known = tallies_.find(procedure); known != tallies_.end()) return known->second;
    const std::string_view name = procedure;
    const bool is_point_to_point =
        std::ranges::any_of(point_to_point_prefixes, [&](auto prefix) { return name.starts_with(prefix); });
    const bool synchronises = std::ranges::count(synchronising_procedures, name) != 0;
    const Tally tally{procedure, is_point_to_point ? WaitKind::point_to_point : WaitKind::collective,
                      synchronises};
    return tallies_.emplace(procedure, tally).first->second;
}

void Recorder::on_enter(const observe::CallInfo& call, std::optional<Poll> poll) {
    if (poll) polls_.begin(*poll, call.procedure);
    Thread& thread = this_thread();
    Tally& tally = tally_of(call.procedure);
    if (timeline_ && !poll) settle_polls(thread, clock_.now());
    if (thread.depth == thread.frames.size()) thread.frames.emplace_back();
    Frame& frame = thread.frames[thread.depth++];
    frame.call = call.id;
    frame.tally = &tally;
    frame.poll = poll;
    frame.stop = frame.nested = 0;
    frame.reported = false;
    frame.unmet_by = PeerId::none;
    frame.start = clock_.now();
    if (open_calls_++ == 0) busy_since_ = frame.start;
}

void Recorder::on_leave(const observe::CallInfo& call) noexcept {
    const Ticks now = clock_.now();
    try {
        Thread& thread = this_thread();
        // The engine may have stopped and started again within the call.
        if (!thread.frame() || thread.frame()->call != call.id) return;
        if (thread.frame()->reported) delivery_due_ = now;
        close(thread, now, call.comm);
        if (polls_.stale(now)) settle_polls(thread, now);
    } catch (const std::bad_alloc&) {
        return;  // The profile lacks one call, which is better than the job's end.
    }
    if (now >= delivery_due_) deliver();
}

void Recorder::close(Thread& thread, Ticks now, const comm::Communicator* comm) {
    Frame& frame = thread.frames[--thread.depth];
    if (frame.stop != 0) now = frame.stop;
    const Ticks length = std::max<Ticks>(now - frame.start - frame.nested - clock_.overhead(), 0);
    Tally& tally = *frame.tally;
    ++tally.calls;
    ++tally.timed_calls;
    tally.ticks += length;
    tally.longest = std::max(tally.longest, length);
    if (Frame* outer = thread.frame()) outer->nested += now - frame.start;
    const bool was_last = --open_calls_ == 0;
    if (frame.poll) close_poll(thread, frame, now);
    if (was_last) busy_ += std::max<Ticks>(now - busy_since_ - clock_.overhead(), 0);

    if (!frame.details.comm && (tally.synchronises || timeline_)) frame.details.comm = comm;
    const Details details = std::exchange(frame.details, {});
    if (tally.synchronises && details.comm && traffic_statistics_.add_sync_time(*details.comm, length))
        frame.delays.clear();
    if (!frame.delays.empty()) settle_delays(frame, tally.wait_kind, PeerId::none);
    if (timeline_ && (!frame.poll || details.requests != 0))
        trace(thread, tally.procedure, frame.start, now, details);
    if (site_times_) place_time(tally, length);
}

// Finding a call's site takes microseconds, so only a long call has that done for itself. Short ones add up,
// and the one that makes their sum long gets it all, which favours each site as much as it takes time.
void Recorder::place_time(Tally& tally, Ticks length) {
    const Ticks long_time = clock_.ticks(long_call);
    const Ticks ticks = length >= long_time ? length : tally.ticks - tally.placed;
    if (ticks < long_time) return;
    tally.placed += ticks;
    site_times_->add_here(tally.procedure, ticks);
}

void Recorder::close_poll(Thread& thread, Frame& frame, Ticks now) {
    const auto skipped = polls_.end(frame.poll.value_or(Poll{}), frame.start, now, busy_);
    count_skipped(thread, skipped);
    const Ticks length = std::max<Ticks>(now - frame.start - clock_.overhead(), 0);
    traffic_statistics_.add_delay({frame.unmet_by, skipped.ticks + length}, WaitKind::point_to_point);
    if (timeline_ && frame.details.requests == 0)
        extend_run(thread, {frame.tally->procedure, frame.start, now, 1});
}

void Recorder::count_skipped(Thread& thread, const PollSampler::Skipped& skipped) {
    if (skipped.calls == 0) return;
    Tally& tally = tally_of(skipped.procedure);
    tally.calls += skipped.calls;
    tally.ticks += skipped.ticks;
    if (open_calls_ == 0) busy_ += skipped.ticks;
    if (timeline_)
        extend_run(thread, {skipped.procedure, skipped.until - skipped.ticks, skipped.until, skipped.calls});
}

void Recorder::settle_polls(Thread& thread, Ticks now) {
    polls_.settle(now, [&](const PollSampler::Skipped& skipped) { count_skipped(thread, skipped); });
}

// Ends the calls that this thread is in, of which the innermost is MPI_Finalize or the process's exit.
void Recorder::on_stopped(const Counters&, const comm::Communicator* world) {
    Thread& thread = this_thread();
    if (Frame* frame = thread.frame(); frame && frame->tally->synchronises) frame->details.comm = world;
    while (thread.frame()) close(thread, clock_.now(), nullptr);
    deliver(true);
}

void Recorder::on_posted(const observe::CallInfo& call, int source, int tag) {
    Frame* frame = timeline_ ? current_frame() : nullptr;
    if (!frame || !call.comm) return;
    if (source >= 0) frame->details.peer = call.comm->peers().group()[source];
    frame->details.tag = tag;
}

void Recorder::on_completed(const observe::CallInfo& call, const comm::Communicator* comm,
                            const p2p::Outcome& outcome) {
    if (!call.entered && !timeline_) return;
    const bool received = comm && outcome.source >= 0 && outcome.source < comm->peers().size();
    const PeerId source = received ? comm->peers().group()[outcome.source] : PeerId::none;
    Frame* frame = call.entered ? current_frame() : nullptr;
    if (frame && !frame->delays.empty()) settle_delays(*frame, WaitKind::point_to_point, source);
    if (!timeline_) return;

    Details untimed;
    Details& details = frame ? frame->details : untimed;
    ++details.requests;
    if (comm && (received || !details.comm)) details.comm = comm;
    if (received) {
        // A call that both sends and receives shows what it received.
        if (details.requests == 1) details.bytes = 0;
        details.bytes = std::max<std::int64_t>(details.bytes, 0) + static_cast<std::int64_t>(outcome.bytes);
        details.peer = source;
        details.tag = outcome.tag;
    }
    if (frame) return;
    Thread& thread = this_thread();
    const Ticks now = clock_.now();
    settle_polls(thread, now);
    if (thread.run.calls != 0) --thread.run.calls;  // That was this one.
    trace(thread, call.procedure, now, now, details);
}

void Recorder::on_access(PeerId target, std::size_t bytes, bool only_reads) {
    count_bytes(target, only_reads ? Flow::get : Flow::put, bytes, any_tag);
}

void Recorder::on_send(const Address& address, std::size_t bytes) {
    const bool is_partition = p2p::is_partitioned(address);
    count_bytes(address.peer,
                address.lane == Lane::user || is_partition ? Flow::point_to_point : Flow::collective, bytes,
                address.lane == Lane::user ? address.tag : any_tag);
}

void Recorder::on_share(PeerId peer, std::size_t bytes) {
    count_bytes(peer, Flow::collective, bytes, any_tag);
}

void Recorder::count_bytes(PeerId peer, Flow flow, std::size_t bytes, int tag) {
    traffic_statistics_.add_traffic(peer, flow, bytes);
    Frame* frame = current_frame();
    // While a call waits, the sends of nonblocking collectives go on, and are not its own.
    if (!frame || (flow == Flow::collective && frame->tally->wait_kind == WaitKind::point_to_point)) return;
    frame->tally->bytes += bytes;
    Details& details = frame->details;
    details.bytes = std::max<std::int64_t>(details.bytes, 0) + static_cast<std::int64_t>(bytes);
    if (flow == Flow::collective) return;
    details.peer = peer;
    details.tag = tag;
}

}  // namespace hawser::profile
