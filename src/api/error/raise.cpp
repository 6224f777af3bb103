#include "api/error/raise.hpp"

#include "api/comm/comm.hpp"
#include "api/core/call.hpp"
#include "api/environment/lifetime.hpp"
#include "api/error/codes.hpp"

namespace hawser::api {
namespace {

// The class where a shell can tell it from a signal's status, and never zero.
int exit_status_of(int code) {
    const int its_class = class_of_code(code).value_or(MPI_ERR_UNKNOWN);
    return its_class > 0 && its_class < 126 ? its_class : MPI_ERR_OTHER;
}

[[noreturn]] void fail_fatally(const Comm* comm, const char* procedure, const Failure& failure) {
    const std::string place = comm && !comm->name.empty() ? " on " + comm->name : "";
    end_job(exit_status_of(failure.code), fmt::format("failed in {}{}: {} ({})", procedure, place,
                                                      failure.detail, code_name(failure.code)));
}

}  // namespace

// MPI-4 moved these errors from the world to MPI_COMM_SELF. Older programs set only the world's handler.
const Comm* comm_for_stray_errors() {
    const Comm* self = runtime.handles.find(MPI_COMM_SELF);
    const Comm* world = runtime.handles.find(MPI_COMM_WORLD);
    return self && world && world->handler_was_set && !self->handler_was_set ? world : self;
}

int raise_error(const Comm* comm, const char* procedure, const Failure& failure) noexcept {
    remember_raised(failure.code, procedure, failure.detail.c_str());
    if (!comm) fail_fatally(comm, procedure, failure);
    const ErrorHandler& handler = *comm->error_handler;
    // Copied, since the callback may free its communicator or itself.
    if (const ErrorCallback callback = handler.callback) {
        const CommHandle handle = comm->handle;
        int code = failure.code;
        const Unlocked user_code(runtime.lock);
        callback(handle.bits, &code);
    } else if (handler.handle != MPI_ERRORS_RETURN) {
        fail_fatally(comm, procedure, failure);
    }
    return failure.code;
}

}  // namespace hawser::api
