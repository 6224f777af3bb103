#include "api/error/error_handler.hpp"

#include "api/comm/comm.hpp"
#include "api/core/call.hpp"
#include "api/error/raise.hpp"
#include "api/procedures.hpp"

namespace hawser::api {
namespace {

constexpr std::array predefined_handlers{MPI_ERRORS_ARE_FATAL, MPI_ERRORS_ABORT, MPI_ERRORS_RETURN};

ErrhandlerHandle lend(const Ref<ErrorHandler>& handler) {
    if (!handler->callback) return handler->handle;
    if (handler->loans == 0) handler->handle = runtime.handles.add<Kind::errhandler>(handler);
    ++handler->loans;
    return handler->handle;
}

}  // namespace

void define_error_handlers() {
    for (const ErrhandlerHandle handle : predefined_handlers)
        runtime.handles.define(handle, make_ref<ErrorHandler>(handle, ErrorCallback{}));
}

int comm_create_errhandler(ErrorCallback comm_errhandler_fn, ErrhandlerHandle* errhandler) noexcept {
    return enter("MPI_Comm_create_errhandler", [&](Call& call) {
        ErrhandlerHandle& result = call.out(errhandler, "errhandler");
        if (!comm_errhandler_fn) call.fail(MPI_ERR_ARG, "comm_errhandler_fn is a null pointer");
        result = lend(make_ref<ErrorHandler>(MPI_ERRHANDLER_NULL, comm_errhandler_fn));
    });
}

int comm_set_errhandler(CommHandle comm, ErrhandlerHandle errhandler) noexcept {
    return enter("MPI_Comm_set_errhandler", [&](Call& call) {
        Comm& communicator = call.comm(comm);
        communicator.error_handler = &call.object(errhandler, "errhandler");
        communicator.handler_was_set = true;
    });
}

int comm_get_errhandler(CommHandle comm, ErrhandlerHandle* errhandler) noexcept {
    return enter("MPI_Comm_get_errhandler", [&](Call& call) {
        const Comm& communicator = call.comm(comm);
        ErrhandlerHandle& result = call.out(errhandler, "errhandler");
        result = lend(communicator.error_handler);
    });
}

int comm_call_errhandler(CommHandle comm, int errorcode) noexcept {
    return enter("MPI_Comm_call_errhandler", [&](Call& call) {
        raise_error(&call.comm(comm), call.name(), {errorcode, "the program raised an error"});
    });
}

int errhandler_free(ErrhandlerHandle* errhandler) noexcept {
    return enter_any_time("MPI_Errhandler_free", [&](Call& call) {
        ErrhandlerHandle& handle = call.out(errhandler, "errhandler");
        const bool predefined =
            std::count(predefined_handlers.begin(), predefined_handlers.end(), handle) > 0;
        if (!predefined && --call.object(handle, "errhandler").loans == 0) runtime.handles.remove(handle);
        handle = MPI_ERRHANDLER_NULL;
    });
}

}  // namespace hawser::api
