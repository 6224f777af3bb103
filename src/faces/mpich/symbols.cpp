// What MPICH's header declares besides procedures.
#include "faces/callbacks.hpp"

namespace hawser::face::native {
extern "C" {

// Constant pointers, to the program. The loader may copy them into its read-only memory, so they need
// their values before any code runs. The weights have their inside values, and need no translation.
HAWSER_EXPORT constinit std::intptr_t MPI_UNWEIGHTED = weight_pairs[0].native;
HAWSER_EXPORT constinit std::intptr_t MPI_WEIGHTS_EMPTY = weight_pairs[1].native;
HAWSER_EXPORT constinit std::intptr_t MPI_T_PVAR_ALL_HANDLES = 1;

HAWSER_EXPORT int MPIR_Dup_fn(MPI_Comm, int, void*, void* value, void* copy, int* flag) {
    return duplicate_attribute(value, copy, flag);
}

}  // extern "C"
}  // namespace hawser::face::native
