#include "api/core/call.hpp"

#include <algorithm>
#include <new>

#include "api/comm/comm.hpp"
#include "api/core/events.hpp"
#include "api/error/raise.hpp"
#include "api/procedures.hpp"
#include "engine/engine.hpp"

namespace hawser::api {

constinit Runtime runtime;

namespace {

struct KindRow {
    std::string_view noun;
    int error_class;
};

KindRow describe(Kind kind) {
    switch (kind) {
        case Kind::comm: return {"communicator", MPI_ERR_COMM};
        case Kind::datatype: return {"datatype", MPI_ERR_TYPE};
        case Kind::errhandler: return {"error handler", MPI_ERR_ERRHANDLER};
        case Kind::file: return {"file", MPI_ERR_FILE};
        case Kind::group: return {"group", MPI_ERR_GROUP};
        case Kind::info: return {"info object", MPI_ERR_INFO};
        case Kind::message: return {"message", MPI_ERR_REQUEST};
        case Kind::op: return {"operation", MPI_ERR_OP};
        case Kind::request: return {"request", MPI_ERR_REQUEST};
        case Kind::session: return {"session", MPI_ERR_SESSION};
        case Kind::win: return {"window", MPI_ERR_WIN};
        case Kind::none: break;
    }
    return {"object", MPI_ERR_ARG};
}

}  // namespace

Failure caught_failure() {
    try {
        throw;
    } catch (Failure& failure) {
        return std::move(failure);
    } catch (const std::bad_alloc&) {
        return {MPI_ERR_NO_MEM, "out of memory"};
    } catch (const std::length_error&) {
        return {MPI_ERR_NO_MEM, "out of memory"};
    } catch (const std::exception& other) {
        return {MPI_ERR_INTERN, other.what()};
    } catch (...) {
        return {MPI_ERR_OTHER, "a callback threw an exception"};
    }
}

int error_class_of(Fault fault) {
    switch (fault) {
        case Fault::none: return MPI_SUCCESS;
        case Fault::invalid: return MPI_ERR_ARG;
        case Fault::truncated: return MPI_ERR_TRUNCATE;
        case Fault::mismatch: return MPI_ERR_NOT_SAME;
        case Fault::no_memory: return MPI_ERR_NO_MEM;
        case Fault::peer_failed:
            return runtime.engine && runtime.engine->services().settings.fault_tolerance
                       ? MPIX_ERR_PROC_FAILED
                       : MPI_ERR_PROC_ABORTED;
        case Fault::revoked: return MPIX_ERR_REVOKED;
        case Fault::system: break;
    }
    return MPI_ERR_OTHER;
}

void Call::throw_failure(int code, fmt::string_view detail, fmt::format_args arguments) {
    throw Failure{code, fmt::vformat(detail, arguments)};
}

void Call::fail(const Error& error) { throw Failure{error_class_of(error.fault), error.message}; }

void Call::fail_outside_lifetime() {
    fail(MPI_ERR_OTHER, "it was called {}",
         runtime.phase == Phase::before_init ? "before MPI_Init" : "after MPI_Finalize");
}

void Call::fail_on_handle(Kind kind, std::uint32_t bits, const char* argument) {
    if (!runtime.engine && kind != Kind::info && kind != Kind::errhandler && kind != Kind::session)
        fail_outside_lifetime();
    if (kind == Kind::comm && (bits == MPI_COMM_WORLD.bits || bits == MPI_COMM_SELF.bits))
        fail_outside_lifetime();
    const auto [noun, code] = describe(kind);
    const auto* named = std::ranges::find(predefined_handles, bits, &PredefinedHandle::bits);
    if (named != predefined_handles.end())
        fail(code, "{} is {}; it must be a live {}", argument, named->name, noun);
    fail(code, "{} is {:#x}, which was freed or never made; it must be a live {}", argument, bits, noun);
}

void Call::blame(const Comm& comm) {
    if (blamed_object_) return;
    comm.retain();
    blamed_object_ = &comm;
}

int Call::raise_caught() {
    // An exception from the handler ends the call on its way. Nothing here catches it, since it belongs to
    // the program's C++ runtime and not to ours.
    struct Unwinding {
        ~Unwinding() {
            if (!call) return;
            runtime.call_counter->leave();
            detail::leave_slowly(*call);
        }
        const Call* call;
    } unwinding{this};
    failed_ = true;
    const Ref<const Comm> blamed = blamed_object_ ? blamed_object_ : runtime.handles.find(blamed_);
    if (blamed_object_) blamed_object_->release();
    const int code = run_error_handler(blamed.get(), name_);
    unwinding.call = nullptr;
    return code;
}

void Call::show_to_observers(std::optional<Poll> poll) {
    if (!runtime.observers) return;
    runtime.observers->tell_followers(&observe::Observer::on_enter, info_of(*this), poll);
    observed_ = true;
}

void detail::leave_slowly(const Call& call) noexcept {
    if (call.observed() && runtime.observers)
        runtime.observers->tell_followers(&observe::Observer::on_leave, info_of(call));
    const pthread_t caller = pthread_self();
    if (!runtime.first_caller) runtime.first_caller = caller;
    runtime.several_callers |= runtime.first_caller != caller;
    if (runtime.lock.shared() && runtime.engine) runtime.engine->progress().nudge();
    runtime.lock.unlock();
}

void detail::lock_from_any_thread() {
    const bool owns_bias =
        runtime.thread_level != MPI_THREAD_SERIALIZED && runtime.main_thread == pthread_self();
    owns_bias ? runtime.lock.lock() : runtime.lock.lock_as_non_owner();
}

}  // namespace hawser::api
