// The frame of every MPI call: takes the lock, resolves handles, and raises errors.
//
//     int comm_size(CommHandle comm, int* size) {
//         return enter("MPI_Comm_size", [&](Call& call) {
//             const Comm& communicator = call.comm(comm);
//             call.out(size, "size") = communicator.local().size();
//         });
//     }
#pragma once

#include <fmt/format.h>

#include <string>

#include "api/constants.hpp"
#include "api/core/runtime.hpp"
#include "base/result.hpp"

namespace hawser::api {

// Thrown within api/ alone, so that checks cost nothing when they pass. enter() catches it.
struct Failure {
    int code;
    std::string detail;                // Names the argument, its value and what is legal. Not the procedure.
    int code_in_status = MPI_SUCCESS;  // With MPI_ERR_IN_STATUS: that of the request which failed.
};

// Called in a catch block: what was thrown, as an MPI error.
Failure caught_failure();

int error_class_of(Fault fault);

class Call {
public:
    explicit Call(const char* procedure) : name_(procedure) {}

    const char* name() const { return name_; }
    // What comm() resolved, or MPI_COMM_NULL.
    CommHandle comm_handle() const { return blamed_; }

    // Whether observers were told of its start, and so must be told of its end.
    bool observed() const { return observed_; }
    bool failed() const { return failed_; }
    [[gnu::cold, gnu::noinline]] void show_to_observers(std::optional<Poll> poll = {});

    template <typename... Arguments>
    [[noreturn, gnu::cold, gnu::noinline]] static void fail(int code, fmt::format_string<Arguments...> detail,
                                                            Arguments... arguments) {
#if FMT_VERSION >= 110000
        throw_failure(code, detail.get(), fmt::make_format_args(arguments...));
#else
        throw_failure(code, detail, fmt::make_format_args(arguments...));
#endif
    }
    [[noreturn]] static void fail(const Error& error);

    // Fails before MPI_Init and after MPI_Finalize, unless a session has started MPI.
    static Engine& engine() {
        if (!runtime.engine) fail_outside_lifetime();
        return *runtime.engine;
    }

    template <Kind K>
    static Object<K>& object(Handle<K> handle, const char* argument) {
        Object<K>* found = runtime.handles.find(handle);
        if (!found) [[unlikely]]
            fail_on_handle(K, handle.bits, argument);
        return *found;
    }

    // Resolves the call's communicator. From here on, errors go to its handler, not MPI_COMM_SELF's.
    template <Kind K = Kind::comm>
    Object<K>& comm(Handle<K> handle, const char* argument = "comm") {
        Object<K>& found = object(handle, argument);
        blamed_ = handle;
        return found;
    }
    // Sends the failure that is about to be thrown to this communicator's handler. Its handle may be gone.
    [[gnu::cold, gnu::noinline]] void blame(const Comm& comm);

    // Refuses a null pointer with MPI_ERR_ARG.
    template <typename T>
    static T& out(T* pointer, const char* argument) {
        if (!pointer) [[unlikely]]
            fail(MPI_ERR_ARG, "{} is a null pointer", argument);
        return *pointer;
    }

    // Refuses a negative value with `code`.
    static Count non_negative(Count value, const char* argument, int code = MPI_ERR_COUNT) {
        if (value < 0) [[unlikely]]
            fail(code, "{} is {}; it must be 0 or more", argument, value);
        return value;
    }

    // Called in a catch block: runs the error handler, and returns the code for the program.
    [[gnu::cold, gnu::noinline]] int raise_caught();

private:
    [[noreturn]] static void throw_failure(int code, fmt::string_view detail, fmt::format_args arguments);
    [[noreturn]] static void fail_on_handle(Kind kind, std::uint32_t bits, const char* argument);
    [[noreturn]] static void fail_outside_lifetime();

    const char* name_;
    CommHandle blamed_ = MPI_COMM_NULL;
    bool observed_ = false;
    bool failed_ = false;
    const Comm* blamed_object_ = nullptr;  // Holds a reference, which raise_caught() drops.
};

namespace detail {

[[gnu::noinline]] void leave_slowly(const Call& call) noexcept;
void lock_from_any_thread();

[[gnu::always_inline]] inline void observe_if_wanted(Call& call) {
    if (runtime.observers) [[unlikely]]
        call.show_to_observers();
}

[[gnu::always_inline]] inline void observe_if_wanted(Call& call, Poll poll) {
    if (--runtime.poll_countdowns[static_cast<std::size_t>(poll)] == 0) [[unlikely]]
        call.show_to_observers(poll);
}

template <Poll... poll, typename Body>
[[gnu::always_inline]] inline int run_locked(const char* procedure, Body& body) {
    runtime.call_counter->enter(procedure);
    Call call(procedure);
    int code = MPI_SUCCESS;
    try {
        observe_if_wanted(call, poll...);
        body(call);
    } catch (...) {
        code = call.raise_caught();
    }
    runtime.call_counter->leave();
    if (runtime.lock.shared() || call.observed()) [[unlikely]]
        leave_slowly(call);
    else
        runtime.lock.unlock();
    return code;
}

}  // namespace detail

// The only exception that leaves it is one that the program's error handler throws.
// User code that `body` calls must run under `Unlocked(runtime.lock)`: it may call MPI again.
template <typename Body>
[[gnu::always_inline]] inline int enter(const char* procedure, Body&& body) {
    runtime.lock.lock();
    return detail::run_locked(procedure, body);
}

// enter() for a call that tests and returns, which observers only sample.
template <Poll poll, typename Body>
[[gnu::always_inline]] inline int enter_polling(const char* procedure, Body&& body) {
    runtime.lock.lock();
    return detail::run_locked<poll>(procedure, body);
}

// For the calls that any thread may make at any time, whatever the thread level: info objects,
// error classes and strings. They also work before MPI_Init and after MPI_Finalize.
template <typename Body>
int enter_any_time(const char* procedure, Body&& body) {
    detail::lock_from_any_thread();
    return detail::run_locked(procedure, body);
}

// Runs `action` without the lock, as the program's code and whatever may block must be run.
template <typename Action>
auto run_unlocked(Action&& action) {
    const Unlocked pause(runtime.lock);
    return action();
}

}  // namespace hawser::api
