// Measures one rank for mpirun's --report and --trace. Everything here runs under the lock.
#pragma once

#include <pthread.h>

#include <deque>
#include <optional>
#include <unordered_map>
#include <vector>

#include "engine/engine.hpp"
#include "observe/observer.hpp"
#include "profile/poll_sampler.hpp"
#include "profile/site_times.hpp"
#include "profile/timeline.hpp"
#include "profile/traffic_statistics.hpp"

namespace hawser::profile {

class Recorder final : public observe::Observer, public Engine::Attachment {
public:
    Recorder(Engine& engine, observe::PollCountdowns& countdowns);

private:
    // The totals of one procedure.
    struct Tally {
        const char* procedure;
        WaitKind wait_kind;
        bool synchronises;  // Nobody leaves it before all have come.
        std::uint64_t calls = 0;
        std::uint64_t timed_calls = 0;
        std::uint64_t bytes = 0;
        Ticks ticks = 0;
        Ticks longest = 0;
        Ticks placed = 0;  // The part of `ticks` that has been given to call sites.
    };

    // What a call did, as far as a trace tells.
    struct Details {
        PeerId peer = PeerId::none;
        int tag = any_tag;
        std::int64_t bytes = -1;
        std::uint32_t requests = 0;
        Ref<const comm::Communicator> comm;
    };

    // A call that is being timed.
    struct Frame {
        const void* call = nullptr;
        Tally* tally = nullptr;
        std::optional<Poll> poll;
        Ticks start = 0;
        Ticks stop = 0;         // Set if the measurement ended before the call did.
        Ticks nested = 0;       // The time in calls that its callbacks made.
        bool reported = false;  // The launcher has heard that it is open, so must hear of its end too.
        PeerId unmet_by = PeerId::none;
        Details details;
        std::vector<Delay> delays;  // Not yet in the traffic statistics.
    };

    // Polls that found nothing, one after the other.
    struct PollRun {
        const char* procedure = nullptr;  // Null if they were of several.
        Ticks start = 0;
        Ticks end = 0;
        std::uint64_t calls = 0;
    };

    struct Thread {
        Frame* frame() { return depth == 0 ? nullptr : &frames[depth - 1]; }

        std::uint32_t number = 0;
        std::deque<Frame> frames;  // They are used again, and never move.
        std::size_t depth = 0;
        PollRun run;
    };

    class WaitTimer;

    // In recorder.cpp.
    void on_enter(const observe::CallInfo& call, std::optional<Poll> poll) override;
    void on_leave(const observe::CallInfo& call) noexcept override;
    void on_posted(const observe::CallInfo& call, int source, int tag) override;
    void on_completed(const observe::CallInfo& call, const comm::Communicator* comm,
                      const p2p::Outcome& outcome) override;
    void on_access(PeerId target, std::size_t bytes, bool only_reads) override;
    void on_stopped(const Counters& counters, const comm::Communicator* world) override;
    Thread& this_thread();
    Frame* current_frame();
    Tally& tally_of(const char* procedure);
    void close(Thread& thread, Ticks now, const comm::Communicator* comm);
    void place_time(Tally& tally, Ticks length);
    void close_poll(Thread& thread, Frame& frame, Ticks now);
    void count_skipped(Thread& thread, const PollSampler::Skipped& skipped);
    void settle_polls(Thread& thread, Ticks now);
    void count_bytes(PeerId peer, Flow flow, std::size_t bytes, int tag);
    void on_send(const Address& address, std::size_t bytes) override;
    void on_share(PeerId peer, std::size_t bytes) override;

    // In waits.cpp.
    void on_wait(Condition done, Description describe, FunctionRef<void(Condition)> wait) override;
    void on_collective_completed() override;
    void on_unmet(Description describe) override;
    std::optional<PeerId> first_need(Description describe, Ticks now);
    void settle_delays(Frame& frame, WaitKind wait_kind, PeerId whoever);

    // In delivery.cpp.
    void on_abort() noexcept override { deliver(); }
    // Sends the launcher all that has been measured so far.
    void deliver(bool finished = false) noexcept;
    void trace(Thread& thread, const char* procedure, Ticks start, Ticks end, const Details& details);
    void extend_run(Thread& thread, const PollRun& more);
    void end_run(Thread& thread);
    job::profile::Summary summary(Ticks now) const;

    Engine& engine_;
    TickClock clock_;
    PollSampler polls_;
    TrafficStatistics traffic_statistics_;
    std::optional<Timeline> timeline_;
    std::optional<SiteTimes> site_times_;
    std::unordered_map<const char*, Tally> tallies_;
    std::unordered_map<pthread_t, Thread> threads_;
    std::pair<const pthread_t, Thread>* last_thread_ = nullptr;
    Ticks started_;
    std::size_t open_calls_ = 0;
    Ticks busy_since_ = 0;
    Ticks busy_ = 0;  // The time during which any thread was in MPI.
    Ticks next_look_ = 0;
    Duration delivery_interval_{};
    Ticks delivery_due_ = 0;
};

}  // namespace hawser::profile
