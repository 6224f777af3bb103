// The functions that Fortran has besides MPI's procedures.
#include "faces/fortran/adapters.hpp"
#include "faces/fortran/callbacks.hpp"

namespace hawser::fortran {
extern "C" {

void fortran_dup_fn(int*, int*, void*, const Count* in, Count* out, int* flag, int* ierror) {
    *out = *in;
    *flag = 1;
    *ierror = 0;
}

void fortran_first_dup_fn(int*, int*, void*, const int* in, int* out, int* flag, int* ierror) {
    *out = *in;
    *flag = 1;
    *ierror = 0;
}

void fortran_null_copy_fn(int*, int*, void*, void*, void*, int* flag, int* ierror) {
    *flag = 0;
    *ierror = 0;
}

void fortran_null_delete_fn(int*, int*, void*, void*, int* ierror) { *ierror = 0; }

// Never called. A program that is not position-independent has an address of its own for each name.
HAWSER_EXPORT void mpi_conversion_fn_null_() noexcept {}
HAWSER_EXPORT void mpi_conversion_fn_null_c_() noexcept {}
HAWSER_EXPORT void __mpi_f08_callbacks_MOD_mpi_conversion_fn_null() noexcept {}
HAWSER_EXPORT void __mpi_f08_callbacks_MOD_mpi_conversion_fn_null_c() noexcept {}

// Programs may call MPICH's mpirinitf to have it find the sentinels, which the loader has done.
void fortran_do_nothing() {}

// What the other MPIs' modules hold as code.
int fortran_equal(const int* left, const int* right) { return *left == *right; }
int fortran_unequal(const int* left, const int* right) { return *left != *right; }

#define HAWSER_SIZEOF(BYTES)                                         \
    void fortran_size_##BYTES(const void*, int* size, int* ierror) { \
        *size = (BYTES);                                             \
        report(ierror, 0);                                           \
    }

HAWSER_SIZEOF(1)
HAWSER_SIZEOF(2)
HAWSER_SIZEOF(4)
HAWSER_SIZEOF(8)
HAWSER_SIZEOF(16)
HAWSER_SIZEOF(32)

#include "fortran/predefined_names.hpp"

}  // extern "C"

bool is_null_conversion(AnyFunction function) {
    return function == mpi_conversion_fn_null_ || function == mpi_conversion_fn_null_c_ ||
           function == __mpi_f08_callbacks_MOD_mpi_conversion_fn_null ||
           function == __mpi_f08_callbacks_MOD_mpi_conversion_fn_null_c;
}

}  // namespace hawser::fortran
