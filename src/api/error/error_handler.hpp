// What an MPI_Errhandler stands for.
#pragma once

#include "api/types.hpp"
#include "base/ref.hpp"

namespace hawser::api {

// A predefined handler is known by its handle, and has no callback.
class ErrorHandler : public Counted {
public:
    ErrorHandler(ErrhandlerHandle own, ErrorCallback function) : handle(own), callback(function) {}

    ErrhandlerHandle handle;
    const ErrorCallback callback;
    // Each MPI_Comm_get_errhandler lends the handle once more, and it goes when all are freed.
    int loans = 0;
};

void define_error_handlers();

}  // namespace hawser::api
