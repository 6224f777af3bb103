// What an MPI_Request stands for.
#pragma once

#include <cstddef>

#include "api/comm/comm.hpp"
#include "api/core/call.hpp"
#include "p2p/request.hpp"

namespace hawser::api {

enum class Persistence : bool { once, persistent };

// A subclass owns the request that it names here, and whatever that needs until it is done.
class Operation : public Counted {
public:
    Operation(const p2p::Request& request, Comm* on, Persistence persistence)
        : comm(on), persistent(persistence == Persistence::persistent), request_(request) {}

    // Operations come and go once per message, so their memory is recycled.
    static void* operator new(std::size_t bytes);
    static void operator delete(void* memory, std::size_t bytes);

    bool done() const { return request_.done(); }
    const p2p::Outcome& outcome() const { return request_.outcome; }

    // By launch(), or by MPI_Start for a persistent one.
    virtual void start() = 0;
    // The default refuses, as collective requests must.
    virtual void cancel();
    // Once done: fills the status if there is one, and throws the operation's Failure if it had one.
    // MPI_Request_get_status makes this run more than once.
    virtual void report(Status* status);
    // When the handle goes away, whether by completion or by MPI_Request_free.
    virtual void on_freed() {}

    const Ref<Comm> comm;
    const bool persistent;
    bool active = false;

private:
    const p2p::Request& request_;
};

// Gives the operation its handle and, unless it is persistent, starts it.
void launch(const Ref<Operation>& operation, RequestHandle* request);

// Fills the status if there is one, then throws a Failure if the outcome has a fault.
void report_outcome(const p2p::Outcome& outcome, Status* status);

}  // namespace hawser::api
