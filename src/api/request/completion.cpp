// The wait and test family, and MPI_Request_get_status, which is a test that frees nothing.
#include <optional>

#include "api/core/events.hpp"
#include "api/core/lasting.hpp"
#include "api/procedures.hpp"
#include "api/request/request_cache.hpp"
#include "engine/engine.hpp"

namespace hawser::api {
namespace {

enum class Manner : std::uint8_t { wait, test, peek };

// Null for the null request and for a persistent one that has not been started.
[[gnu::always_inline]] inline Operation* active(RequestHandle handle, const char* argument) {
    if (handle == MPI_REQUEST_NULL) return nullptr;
    Operation& operation = Call::object(handle, argument);
    return operation.active ? &operation : nullptr;
}

void report_empty(Status* status) {
    report_outcome({}, status);
    if (status) status->error = MPI_SUCCESS;
}

// Whether a wait for it is over.
[[gnu::always_inline]] inline bool over(const Operation& operation) {
    return operation.done() || (runtime.engine->messenger().troubled() && operation.interrupted());
}

// It takes a step, or a program that waits again and again would never get its message.
[[noreturn, gnu::cold, gnu::noinline]] void fail_as_pending(Call& call, const Operation& operation) {
    call.blame(*operation.comm);
    Call::engine().progress().step();
    Call::fail(
        MPIX_ERR_PROC_FAILED_PENDING,
        "a rank that could have sent the message has died; call MPIX_Comm_ack_failed to go on waiting");
}

// Whether `ready` holds, after as much progress as the manner allows.
template <Manner manner, typename Predicate, typename Describe>
[[gnu::always_inline]] inline bool advance(const Call& call, Predicate&& ready, Describe&& describe) {
    Call::engine().progress().end_burst();
    if (ready()) return true;
    if (manner == Manner::wait) {
        Call::engine().messenger().wait_until(ready, describe);
        return true;
    }
    Call::engine().progress().step();
    if (ready()) return true;
    note_unmet(call, describe);
    Call::engine().messenger().note_unmet(describe);
    return false;
}

inline void retire(RequestHandle& handle, Operation& operation) {
    if (operation.persistent)
        operation.active = false;
    else
        runtime.handles.remove(std::exchange(handle, MPI_REQUEST_NULL))->on_freed();
}

// For an operation whose wait is over. One that is done is retired before its failure is thrown.
template <Manner manner>
[[gnu::always_inline]] inline void conclude(Call& call, RequestHandle& handle, Operation& operation,
                                            Status* status) {
    if (!operation.done()) [[unlikely]]
        fail_as_pending(call, operation);
    try {
        operation.report(status);
    } catch (...) {
        if (operation.comm) call.blame(*operation.comm);
        note_request_failed(call, handle);
        if (manner != Manner::peek) retire(handle, operation);
        throw;
    }
    note_completed(call, operation.comm.get(), operation.outcome(), handle);
    if (manner != Manner::peek) retire(handle, operation);
}

class Requests {
public:
    // Peeking never writes to the handles.
    Requests(int count, const RequestHandle* handles, RequestCache* cache = nullptr)
        : handles_(const_cast<RequestHandle*>(handles)), count_(count), cache_(cache) {
        if (Call::non_negative(count, "count") > 0) Call::out(handles, "array_of_requests");
        // Every handle is checked, but an operation that need not be looked at stays out of the processor's
        // cache.
        if (!cache || !cache->update(all()))
            for (int index = 0; index < count; ++index)
                if (!runtime.handles.find(handles[index])) (*this)[index];
    }

    int count() const { return count_; }
    bool any_active() const {
        for (int index = count_; index-- > 0;)
            if (handles_[index] != MPI_REQUEST_NULL && started(index)) return true;
        return false;
    }
    RequestHandle& handle(int index) const { return handles_[index]; }
    Operation* operator[](int index) const {
        return active(handles_[index], "an element of array_of_requests");
    }

    // These run on whichever thread polls, so they must not throw.
    bool done(int index) const {
        const Operation* operation = started(index);
        return operation && over(*operation);
    }
    // For an array with a cache. While a failure is unacknowledged, a wait can be over with nothing done.
    int next_done(int index = 0) const {
        for (; index < count_; ++index) {
            if (!runtime.engine->messenger().troubled())
                index = static_cast<int>(cache_->next_done(all(), index));
            if (index == count_ || done(index)) break;
        }
        return index;
    }
    bool any_lost_its_peer() const { return runtime.engine->router().any_failed() && search_for_loss(); }
    auto any() const {
        return [this](p2p::Awaited& awaited) {
            awaited.add_first_of(count_, [&](std::size_t index, p2p::Awaited& one) {
                const Operation* operation = started(static_cast<int>(index));
                if (operation) operation->describe(one);
                return operation != nullptr;
            });
        };
    }
    auto all_from(int first) const {
        return [this, first](p2p::Awaited& awaited) {
            constexpr std::size_t most_needs = 4096;  // More would only delay whatever else is going on.
            for (int index = first; index < count_ && awaited.needs().size() < most_needs; ++index)
                if (const Operation* operation = started(index)) operation->describe(awaited);
        };
    }

private:
    // A wait for all asks this at every poll, so a long array is searched only for a small part of the time.
    [[gnu::noinline]] bool search_for_loss() const {
        constexpr Duration pause_per_request = std::chrono::nanoseconds(200);
        const Clock& clock = runtime.engine->services().clock;
        if (lost_ || clock.now() < next_search_) return lost_;
        for (int index = 0; index < count_ && !lost_; ++index)
            lost_ = done(index) &&
                    (!started(index)->done() || started(index)->outcome().fault == Fault::peer_failed);
        next_search_ = clock.now() + count_ * pause_per_request;
        return lost_;
    }

    std::span<const RequestHandle> all() const { return {handles_, static_cast<std::size_t>(count_)}; }
    const Operation* started(int index) const {
        const Operation* operation = runtime.handles.find(handles_[index]);
        return operation && operation->active ? operation : nullptr;
    }

    RequestHandle* handles_;
    int count_;
    RequestCache* cache_;
    mutable bool lost_ = false;
    mutable Duration next_search_{};
};

Requests searched(int count, const RequestHandle* handles) {
    return {count, handles, &lasting<RequestCache>()};
}

// Fills an array of statuses in order. If any request fails, every status gets an error field.
class Statuses {
public:
    explicit Statuses(Status* statuses) : statuses_(statuses) {}

    template <Manner manner>
    [[gnu::always_inline]] void add(Call& call, RequestHandle& handle, Operation* operation) {
        Status* status = statuses_ ? statuses_ + filled_ : nullptr;
        try {
            if (operation)
                conclude<manner>(call, handle, *operation, status);
            else
                report_empty(status);
            if (marked_ && status) status->error = MPI_SUCCESS;
        } catch (const Failure& failure) {
            note(failure);
        }
        ++filled_;
    }

    // Only where some request has failed, or is about to be found to have.
    void add_pending() {
        mark_successes();
        if (statuses_) statuses_[filled_].error = MPI_ERR_PENDING;
        ++filled_;
    }

    int filled() const { return filled_; }

    void raise_any_failure() const {
        if (failure_) throw Failure{MPI_ERR_IN_STATUS, failure_->detail, failure_->code};
    }

private:
    void mark_successes() {
        if (std::exchange(marked_, true) || !statuses_) return;
        for (int i = 0; i < filled_; ++i) statuses_[i].error = MPI_SUCCESS;
    }

    [[gnu::cold, gnu::noinline]] void note(const Failure& failure) {
        mark_successes();
        if (statuses_) statuses_[filled_].error = failure.code;
        if (!failure_) failure_ = failure;
    }

    Status* statuses_;
    int filled_ = 0;
    bool marked_ = false;
    std::optional<Failure> failure_;
};

// Each of these sets `flag` before any failure can be thrown.
template <Manner manner>
void complete_one(Call& call, RequestHandle* request, int* flag, Status* status) {
    RequestHandle& handle = Call::out(request, "request");
    int& done = Call::out(flag, "flag");
    Operation* operation = active(handle, "request");
    done = 1;
    if (!operation) return report_empty(status);
    const bool ended = advance<manner>(
        call, [&] { return over(*operation); }, [&](p2p::Awaited& awaited) { operation->describe(awaited); });
    done = operation->done();
    if (ended) conclude<manner>(call, handle, *operation, status);
}

template <Manner manner>
void complete_any(Call& call, const Requests& requests, int* indx, int* flag, Status* status) {
    int& index = Call::out(indx, "indx") = MPI_UNDEFINED;
    int& done = Call::out(flag, "flag") = 1;
    int found = requests.next_done();
    if (found == requests.count() && !requests.any_active()) return report_empty(status);
    // Taking all that has come spares the next calls a search for each message.
    if (manner == Manner::wait && found == requests.count()) Call::engine().progress().catch_up();
    done = advance<manner>(
        call, [&] { return found < requests.count() || (found = requests.next_done()) < requests.count(); },
        requests.any());
    if (!done) return;
    index = found;
    done = requests[found]->done();
    const RequestHandle handle = requests.handle(found);
    conclude<manner>(call, requests.handle(found), *requests[found], status);
    if (requests.handle(found) != handle) lasting<RequestCache>().on_removed(found, handle);
}

template <Manner manner>
void complete_all(Call& call, const Requests& requests, int* flag, Status* statuses) {
    int& done = Call::out(flag, "flag");
    int checked = 0;
    done = manner == Manner::wait ||
           advance<manner>(
               call,
               [&] {
                   while (checked < requests.count() && (!requests[checked] || requests[checked]->done()))
                       ++checked;
                   return checked == requests.count() || requests.any_lost_its_peer();
               },
               requests.all_from(0));
    if (!done) return;
    // A wait concludes each request while the later ones are still on their way. Once a peer is
    // lost it waits no more, since the others may depend on that peer.
    Statuses reports(statuses);
    bool lost = false;
    for (int index = 0; index < requests.count(); ++index) {
        Operation* operation = requests[index];
        if (operation && !lost)
            advance<Manner::wait>(
                call, [&] { return operation->done() || requests.any_lost_its_peer(); },
                requests.all_from(index));
        lost |= operation && (!operation->done() || operation->outcome().fault == Fault::peer_failed);
        if (operation && !over(*operation))
            reports.add_pending();
        else
            reports.add<manner>(call, requests.handle(index), operation);
    }
    reports.raise_any_failure();
}

template <Manner manner>
void complete_some(Call& call, const Requests& requests, int* outcount, int* indices, Status* statuses) {
    int& completed = Call::out(outcount, "outcount") = MPI_UNDEFINED;
    if (!requests.any_active()) return;
    Call::out(indices, "array_of_indices");
    // Even with some done, so that a request that always is cannot starve the others.
    Call::engine().progress().catch_up();
    int first = 0;
    advance<manner>(
        call, [&] { return (first = requests.next_done()) < requests.count(); }, requests.any());
    Statuses reports(statuses);
    for (completed = 0; first < requests.count(); first = requests.next_done(first + 1))
        indices[completed++] = first;
    for (const int index : std::span(indices, completed))
        reports.add<manner>(call, requests.handle(index), requests[index]);
    reports.raise_any_failure();
}

}  // namespace

[[gnu::flatten]] int wait(RequestHandle* request, Status* status) {
    int flag = 0;
    return enter("MPI_Wait", [&](Call& call) { complete_one<Manner::wait>(call, request, &flag, status); });
}

[[gnu::flatten]] int test(RequestHandle* request, int* flag, Status* status) {
    return enter_polling<Poll::test>(
        "MPI_Test", [&](Call& call) { complete_one<Manner::test>(call, request, flag, status); });
}

int request_get_status(RequestHandle request, int* flag, Status* status) {
    return enter_polling<Poll::get_status>("MPI_Request_get_status", [&](Call& call) {
        complete_one<Manner::peek>(call, &request, flag, status);
    });
}

[[gnu::flatten]] int waitany(int count, RequestHandle array_of_requests[], int* indx, Status* status) {
    int flag = 0;
    return enter("MPI_Waitany", [&](Call& call) {
        complete_any<Manner::wait>(call, searched(count, array_of_requests), indx, &flag, status);
    });
}

[[gnu::flatten]] int testany(int count, RequestHandle array_of_requests[], int* indx, int* flag,
                             Status* status) {
    return enter_polling<Poll::testany>("MPI_Testany", [&](Call& call) {
        complete_any<Manner::test>(call, searched(count, array_of_requests), indx, flag, status);
    });
}

int request_get_status_any(int count, const RequestHandle array_of_requests[], int* indx, int* flag,
                           Status* status) {
    return enter_polling<Poll::get_status_any>("MPI_Request_get_status_any", [&](Call& call) {
        complete_any<Manner::peek>(call, searched(count, array_of_requests), indx, flag, status);
    });
}

[[gnu::flatten]] int waitall(int count, RequestHandle array_of_requests[], Status array_of_statuses[]) {
    int flag = 0;
    return enter("MPI_Waitall", [&](Call& call) {
        complete_all<Manner::wait>(call, {count, array_of_requests}, &flag, array_of_statuses);
    });
}

[[gnu::flatten]] int testall(int count, RequestHandle array_of_requests[], int* flag,
                             Status array_of_statuses[]) {
    return enter_polling<Poll::testall>("MPI_Testall", [&](Call& call) {
        complete_all<Manner::test>(call, {count, array_of_requests}, flag, array_of_statuses);
    });
}

int request_get_status_all(int count, const RequestHandle array_of_requests[], int* flag,
                           Status array_of_statuses[]) {
    return enter_polling<Poll::get_status_all>("MPI_Request_get_status_all", [&](Call& call) {
        complete_all<Manner::peek>(call, {count, array_of_requests}, flag, array_of_statuses);
    });
}

[[gnu::flatten]] int waitsome(int incount, RequestHandle array_of_requests[], int* outcount,
                              int array_of_indices[], Status array_of_statuses[]) {
    return enter("MPI_Waitsome", [&](Call& call) {
        complete_some<Manner::wait>(call, searched(incount, array_of_requests), outcount, array_of_indices,
                                    array_of_statuses);
    });
}

[[gnu::flatten]] int testsome(int incount, RequestHandle array_of_requests[], int* outcount,
                              int array_of_indices[], Status array_of_statuses[]) {
    return enter_polling<Poll::testsome>("MPI_Testsome", [&](Call& call) {
        complete_some<Manner::test>(call, searched(incount, array_of_requests), outcount, array_of_indices,
                                    array_of_statuses);
    });
}

int request_get_status_some(int incount, const RequestHandle array_of_requests[], int* outcount,
                            int array_of_indices[], Status array_of_statuses[]) {
    return enter_polling<Poll::get_status_some>("MPI_Request_get_status_some", [&](Call& call) {
        complete_some<Manner::peek>(call, searched(incount, array_of_requests), outcount, array_of_indices,
                                    array_of_statuses);
    });
}

}  // namespace hawser::api
