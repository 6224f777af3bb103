// What MPICH's header declares besides procedures.
#include "faces/callbacks.hpp"

namespace hawser::face::native {
extern "C" {

// These have their inside values, so weights need no translation.
HAWSER_EXPORT int* MPI_UNWEIGHTED = reinterpret_cast<int*>(weight_pairs[0].native);
HAWSER_EXPORT int* MPI_WEIGHTS_EMPTY = reinterpret_cast<int*>(weight_pairs[1].native);
HAWSER_EXPORT void* MPI_T_PVAR_ALL_HANDLES = reinterpret_cast<void*>(1);

HAWSER_EXPORT int MPIR_Dup_fn(MPI_Comm, int, void*, void* value, void* copy, int* flag) {
    return duplicate_attribute(value, copy, flag);
}

}  // extern "C"
}  // namespace hawser::face::native
