#include "api/error/raise.hpp"

#include <utility>

#include "api/core/events.hpp"
#include "api/environment/lifetime.hpp"
#include "api/error/codes.hpp"
#include "api/language/bindings.hpp"
#include "symbols/call_sites.hpp"

namespace hawser::api {
namespace {

thread_local int error_to_throw = MPI_SUCCESS;

struct TargetedFailure {
    ErrorTarget target;
    Failure failure;
    bool raised_by_program = false;
};

// The class where a shell can tell it from a signal's status, and never zero.
int exit_status_of(int code) {
    const int its_class = class_of_code(code).value_or(MPI_ERR_UNKNOWN);
    return its_class > 0 && its_class < 126 ? its_class : MPI_ERR_OTHER;
}

job::Place caller_if_affordable() {
    try {
        return symbols::CallSites().here(&runtime.lock);
    } catch (const std::bad_alloc&) {
        return {};
    }
}

[[noreturn]] void fail_fatally(std::string_view name, const char* procedure, int code,
                               std::string_view detail) {
    const std::string place = name.empty() ? "" : fmt::format(" on {}", name);
    const job::Place caller = caller_if_affordable();
    tell_followers(&observe::Observer::on_fatal_error, procedure, detail, caller);
    end_job(exit_status_of(code),
            fmt::format("failed in {}{}: {} ({}){}", procedure, place, detail, code_name(code),
                        caller.line == 0 ? "" : "\n  Called in " + caller.text));
}

// MPI-4 moved these errors from the world to MPI_COMM_SELF. Older programs set only the world's handler.
ErrorTarget target_without_comm() {
    const Comm* self = runtime.handles.find(MPI_COMM_SELF);
    const Comm* world = runtime.handles.find(MPI_COMM_WORLD);
    const Comm* comm = self && world && world->handler_was_set && !self->handler_was_set ? world : self;
    // The program did not use this communicator, so a message does not name it.
    return comm ? ErrorTarget{comm->error_handler, comm->handle.bits} : ErrorTarget{};
}

// The references leave the exception, which may outlive the call's hold on the lock.
TargetedFailure take_caught(const Comm* blamed) {
    try {
        throw;
    } catch (TargetedFailure& targeted) {
        return std::move(targeted);
    } catch (...) {
        runtime.had_error = true;
        return {blamed ? ErrorTarget::of(*blamed) : target_without_comm(), caught_failure()};
    }
}

int raise_error(const ErrorTarget& target, const char* procedure, const Failure& failure) {
    // A handler sees no statuses, so MPI gives it the code of the request that failed.
    const int cause = failure.code_in_status != MPI_SUCCESS ? failure.code_in_status : failure.code;
    remember_raised(failure.code, procedure, failure.detail.c_str(), cause);
    const ErrorHandler* handler = target.handler ? target.handler.get() : initial_error_handler();
    error_to_throw = handler->handle == errors_throw_exceptions ? failure.code : MPI_SUCCESS;
    // Copied, since the callback may free its object or itself.
    if (const ErrorCallback callback = handler->callback) {
        const bool may_change_code = handler->kind == Kind::file;  // As programs have it from MPICH.
        int code = cause;
        const Unlocked user_code(runtime.lock);
        callback(target.object, &code);
        if (may_change_code && code != cause) return code;
    } else if (handler->handle != MPI_ERRORS_RETURN && handler->handle != errors_throw_exceptions) {
        fail_fatally(target.named ? target.named->name : std::string_view(), procedure, cause,
                     failure.detail);
    }
    return failure.code;
}

}  // namespace

int take_error_to_throw() noexcept { return std::exchange(error_to_throw, MPI_SUCCESS); }

void rethrow_to(ErrorTarget target) {
    try {
        throw;
    } catch (const TargetedFailure&) {
        throw;
    } catch (...) {
        throw TargetedFailure{std::move(target), caught_failure()};
    }
}

void call_error_handler(ErrorTarget target, int code) {
    throw TargetedFailure{std::move(target), {code, "the program raised an error"}, true};
}

int run_error_handler(const Comm* blamed, const char* procedure) {
    const TargetedFailure caught = take_caught(blamed);
    const int code = raise_error(caught.target, procedure, caught.failure);
    return caught.raised_by_program ? MPI_SUCCESS : code;
}

}  // namespace hawser::api
