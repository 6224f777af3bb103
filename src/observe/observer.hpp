// The one way to watch a rank. The report, the trace, the checker, MPI_T and diagnosis are each an Observer,
// and override the events that they want. Events come under the engine's lock, and may run no user code
// unless they say so.
#pragma once

#include <optional>
#include <vector>

#include "base/counters.hpp"
#include "base/notices.hpp"
#include "comm/communicator.hpp"
#include "job/rank_status.hpp"
#include "observe/poll.hpp"
#include "p2p/observer.hpp"

namespace hawser::observe {

// The peer as the launcher knows it. `PeerId::none` gives a process with no rank.
job::Process name_of(const PeerTable& peers, PeerId peer);

// An MPI call that is under way.
struct CallInfo {
    const void* id;  // No other call that is under way has the same.
    const char* procedure;
    const comm::Communicator* comm;  // Null if it has none, or has yet to resolve its handle.
    bool entered;                    // Whether on_enter() came for it, which for most polls it does not.
    bool failed;                     // Whether it has raised an error.
};

class Observer : public p2p::Observer {
public:
    // Every observer gets these rare events.

    virtual void on_notice(const Notice& /*notice*/) {}
    // The program is starting or ending MPI or a session. User code may run, and may make any call.
    virtual void on_safe_point() {}
    // All ranks have agreed to stop their engines. Communicators and connections still exist.
    virtual void on_stopping() {}
    // The connections are closed, and no event follows. `world` is null where only sessions were used.
    virtual void on_stopped(const Counters& /*counters*/, const comm::Communicator* /*world*/) {}
    // This rank is about to end the job, perhaps for want of memory.
    virtual void on_abort() noexcept {}

    // Only one that follows calls gets the rest, and those of p2p::Observer.

    // This may wait, and the call has done nothing yet.
    virtual void on_enter(const CallInfo& /*call*/, std::optional<Poll> /*poll*/) {}
    virtual void on_leave(const CallInfo& /*call*/) noexcept {}
    // The call has made a receive on its communicator, and does not wait for it.
    virtual void on_posted(const CallInfo& /*call*/, int /*source*/, int /*tag*/) {}
    // The call has completed a request on `comm`, or found a message.
    virtual void on_completed(const CallInfo& /*call*/, const comm::Communicator* /*comm*/,
                              const p2p::Outcome& /*outcome*/) {}
    // The call has found the request with this handle to be over, perhaps with an error. This may wait.
    virtual void on_request_over(const CallInfo& /*call*/, std::uint32_t /*request*/) {}
    // The request goes by another handle from now on.
    virtual void on_request_renamed(std::uint32_t /*request*/, std::uint32_t /*renamed*/) {}
    // A blocking send is over. This may wait.
    virtual void on_sent() {}
    // It comes just before on_completed() if the request is a collective's.
    virtual void on_collective_completed() {}
    // A poll that was sampled has found nothing. `describe` says what it lacked.
    virtual void on_unmet(Description /*describe*/) {}
    // The face runs a call that the standard forbids. This may release the lock for a moment.
    virtual void on_tolerated(const char* /*what*/) {}
    // An error is about to end the job. `place` is where the program made the call.
    virtual void on_fatal_error(const char* /*procedure*/, std::string_view /*detail*/,
                                const job::Place& /*place*/) {}
    // A one-sided call reads or changes a target's window.
    virtual void on_access(PeerId /*target*/, std::size_t /*bytes*/, bool /*only_reads*/) {}
};

// Following calls takes the whole rank off its fastest paths, so it is only for those who need it.
enum class Follows : bool { rare_events, calls };

// The observers of one engine, which get each event in the order in which they were added.
class Observers final : public p2p::Observer {
public:
    // The observer must stay until clear().
    void add(observe::Observer& observer, Follows follows);
    void clear();
    bool any_follows_calls() const { return !following_calls_.empty(); }

    template <typename Event, typename... Arguments>
    void tell_all(Event event, const Arguments&... arguments) {
        tell(all_, event, arguments...);
    }
    template <typename Event, typename... Arguments>
    void tell_followers(Event event, const Arguments&... arguments) {
        tell(following_calls_, event, arguments...);
    }

    void on_send(const Address& address, std::size_t bytes) override;
    void on_unexpected(const p2p::Message& message) override;
    void on_match(PeerId peer, const p2p::ReceiveRequest& receive, const p2p::Message* kept) override;
    void on_withdrawn(const p2p::Message& message) override;
    void on_share(PeerId peer, std::size_t bytes) override;
    void on_wait(Condition done, Description describe, FunctionRef<void(Condition)> wait) override;

private:
    using Listeners = std::vector<observe::Observer*>;

    // By index, since user code at a safe point may stop the engine, which empties the list.
    template <typename Event, typename... Arguments>
    static void tell(const Listeners& listeners, Event event, const Arguments&... arguments) {
        for (std::size_t told = 0; told < listeners.size();) (listeners[told++]->*event)(arguments...);
    }
    void wait_within(std::size_t first, Condition done, Description describe,
                     FunctionRef<void(Condition)> wait);

    Listeners all_;
    Listeners following_calls_;
};

}  // namespace hawser::observe
