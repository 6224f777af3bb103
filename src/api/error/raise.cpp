#include "api/error/raise.hpp"

#include <cstdio>
#include <cstdlib>

#include "api/comm/comm.hpp"
#include "api/core/call.hpp"
#include "api/error/codes.hpp"
#include "engine/engine.hpp"

namespace hawser::api {
namespace {

// The class where a shell can tell it from a signal's status, and never zero.
int exit_status_of(int code) {
    const int its_class = class_of_code(code).value_or(MPI_ERR_UNKNOWN);
    return its_class > 0 && its_class < 126 ? its_class : MPI_ERR_OTHER;
}

[[noreturn]] void end_job(const Comm* comm, const char* procedure, const Failure& failure) {
    const std::string place = comm && !comm->name.empty() ? " on " + comm->name : "";
    const std::string reason =
        fmt::format("failed in {}{}: {} ({})", procedure, place, failure.detail, code_name(failure.code));
    std::fflush(nullptr);
    if (runtime.engine) runtime.engine->job().abort(exit_status_of(failure.code), reason);
    std::fprintf(stderr, "hawser: %s\n", reason.c_str());
    std::_Exit(exit_status_of(failure.code));
}

}  // namespace

int raise_error(const Comm* comm, const char* procedure, const Failure& failure) noexcept {
    remember_raised(failure.code, procedure, failure.detail.c_str());
    if (!comm) end_job(comm, procedure, failure);
    const ErrorHandler& handler = *comm->error_handler;
    // Copied, since the callback may free its communicator or itself.
    if (const ErrorCallback callback = handler.callback) {
        const CommHandle handle = comm->handle;
        int code = failure.code;
        const Unlocked user_code(runtime.lock);
        callback(handle.bits, &code);
    } else if (handler.handle != MPI_ERRORS_RETURN) {
        end_job(comm, procedure, failure);
    }
    return failure.code;
}

}  // namespace hawser::api
