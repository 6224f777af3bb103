// Has objects that C's functions made call the program's functions as Fortran: all by reference, with
// INTEGER handles, and with the error code in a last argument.
#pragma once

#include "faces/fortran/face.hpp"

namespace hawser::fortran {

// `Length` is the type of the function's count.
template <typename Length>
void adopt_op(int op, AnyFunction function);

template <Kind K>
void adopt_errhandler(int errhandler, AnyFunction function);

// `Integer` is the type of the values and of the extra state.
template <Kind K, typename Integer>
void adopt_keyval(int keyval, AnyFunction copy, AnyFunction erase);

// Whether this is MPI_CONVERSION_FN_NULL.
bool is_null_conversion(AnyFunction function);

template <typename... Arguments>
void call(AnyFunction function, Arguments... arguments) {
    reinterpret_cast<void (*)(Arguments...)>(function)(arguments...);
}

// For a function that ends with `ierror`.
template <typename... Arguments>
int call_for_code(AnyFunction function, Arguments... arguments) {
    int code = 0;
    call(function, arguments..., &code);
    return code;
}

}  // namespace hawser::fortran
