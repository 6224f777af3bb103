// The functions behind Open MPI's predefined attribute callbacks.
#include "faces/callbacks.hpp"

// `FAMILY` is COMM_, TYPE_, WIN_, or nothing for the MPI-1 names.
#define HAWSER_ATTRIBUTE_CALLBACKS(FAMILY)                                                                 \
    HAWSER_EXPORT int OMPI_C_MPI_##FAMILY##DUP_FN(void*, int, void*, void* value, void* copy, int* flag) { \
        return hawser::face::duplicate_attribute(value, copy, flag);                                       \
    }                                                                                                      \
    HAWSER_EXPORT int OMPI_C_MPI_##FAMILY##NULL_COPY_FN(void*, int, void*, void*, void*, int* flag) {      \
        *flag = 0;                                                                                         \
        return hawser::api::MPI_SUCCESS;                                                                   \
    }                                                                                                      \
    HAWSER_EXPORT int OMPI_C_MPI_##FAMILY##NULL_DELETE_FN(void*, int, void*, void*) {                      \
        return hawser::api::MPI_SUCCESS;                                                                   \
    }

extern "C" {
HAWSER_ATTRIBUTE_CALLBACKS()
HAWSER_ATTRIBUTE_CALLBACKS(COMM_)
HAWSER_ATTRIBUTE_CALLBACKS(TYPE_)
HAWSER_ATTRIBUTE_CALLBACKS(WIN_)
}
