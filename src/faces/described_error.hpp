// For the errors that a face finds by itself, and raises through an object's MPI_*_call_errhandler.
#pragma once

#include "api/procedures.hpp"

namespace hawser::face {

// Adds a code, as a program would. Each caller keeps its own in a static variable.
inline int described_error(int error_class, const char* text) {
    int code = error_class;
    api::add_error_code(error_class, &code);
    api::add_error_string(code, text);
    return code;
}

}  // namespace hawser::face
