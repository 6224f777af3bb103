// C's view of Fortran's MPI_STATUS_IGNORE, in the MPICH and Open MPI faces. Their Fortran libraries set
// these when they are loaded.
#include "api/types.hpp"

extern "C" {
HAWSER_EXPORT void* MPI_F_STATUS_IGNORE = nullptr;
HAWSER_EXPORT void* MPI_F_STATUSES_IGNORE = nullptr;
HAWSER_EXPORT void* MPI_F08_STATUS_IGNORE = nullptr;
HAWSER_EXPORT void* MPI_F08_STATUSES_IGNORE = nullptr;
}
