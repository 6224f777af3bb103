// What an MPI_Request stands for.
#pragma once

#include <cstddef>

#include "api/comm/comm.hpp"
#include "api/core/call.hpp"
#include "p2p/detached.hpp"
#include "p2p/request.hpp"

namespace hawser::api {

enum class Persistence : bool { once, persistent };

// A subclass owns the request that it names here, and whatever that needs until it is done.
class Operation : public Counted {
public:
#if __has_cpp_attribute(gnu::access)
    [[gnu::access(none, 2)]]  // The request is not read here, and may not have been constructed yet.
#endif
    Operation(const p2p::Request& request, Comm* on, Persistence persistence)
        : comm(on), persistent(persistence == Persistence::persistent), request_(request) {
    }

    // Operations come and go once per message, so their memory is recycled.
    static void* operator new(std::size_t bytes) { return runtime.operation_memory.take(bytes); }
    static void operator delete(void* memory, std::size_t bytes) {
        runtime.operation_memory.give(memory, bytes);
    }

    const p2p::Request& request() const { return request_; }
    bool done() const { return request_.done(); }
    const p2p::Outcome& outcome() const { return request_.outcome; }
    // Returns when it is done.
    void await() const;

    // By launch(), or by MPI_Start for a persistent one.
    virtual void start() = 0;
    // What it still needs of other ranks. The default, nothing, keeps its waiter out of every deadlock.
    virtual void describe(p2p::Awaited& /*awaited*/) const {}
    // Whether it is unfinished, and a failure that is not yet acknowledged forbids waiting for it.
    virtual bool interrupted() const { return false; }
    // The default refuses, as collective requests must.
    virtual void cancel();
    // Once done: fills the status if there is one, and throws the operation's Failure if it had one.
    // MPI_Request_get_status makes this run more than once.
    virtual void report(Status* status);
    // When the handle goes away, whether by completion or by MPI_Request_free.
    virtual void on_freed() {}
    // True if MPI_Request_free must leave the handle alive for now. The operation removes it later.
    virtual bool postpone_free() { return false; }

    const Ref<Comm> comm;
    const bool persistent;
    bool active = !persistent;

private:
    const p2p::Request& request_;
};

// Gives the operation its handle, and then to `start`.
template <typename Concrete, typename Start>
void launch(const Ref<Concrete>& operation, RequestHandle* request, Start&& start) {
    RequestHandle& result = Call::out(request, "request");
    const RequestHandle handle = runtime.handles.add<Kind::request>(operation);
    try {
        start(*operation);
    } catch (...) {
        runtime.handles.remove(handle);
        throw;
    }
    result = handle;
}

// Gives the operation its handle, and starts it unless it is persistent.
template <typename Concrete>
void launch(const Ref<Concrete>& operation, RequestHandle* request) {
    launch(operation, request, [](Concrete& launched) {
        if (!launched.persistent) launched.start();
    });
}

// Runs `action` on a request, whose communicator gets any error.
template <typename Action>
void act_on(Call& call, RequestHandle request, Action&& action) {
    const Ref<Operation> operation = &Call::object(request, "request");
    try {
        action(*operation);
    } catch (...) {
        if (operation->comm) call.blame(*operation->comm);
        throw;
    }
}

// Keeps a running operation that has no handle until it is done.
void detach(const Ref<Operation>& operation);
p2p::DetachedRequests& detached_requests();
void await_detached_operations(const Session& session);

[[noreturn, gnu::cold]] void fail_with(const p2p::Outcome& outcome);

// Fills the status if there is one, then throws a Failure if the outcome has a fault.
inline void report_outcome(const p2p::Outcome& outcome, Status* status) {
    static_assert(any_source == MPI_ANY_SOURCE && any_tag == MPI_ANY_TAG);
    if (status) {
        status->source = outcome.source;
        status->tag = outcome.tag;
        status->cancelled = outcome.cancelled;
        status->set_bytes(static_cast<Count>(outcome.bytes));
    }
    if (outcome.fault != Fault::none) [[unlikely]]
        fail_with(outcome);
}

}  // namespace hawser::api
