/* Checks what an error says as well as its class. */
#ifndef HAWSER_TESTS_REFUSAL_H
#define HAWSER_TESTS_REFUSAL_H

#include <stdio.h>
#include <string.h>

#include "harness.h"

/* `comm` returns errors during the call. The rest is a printf format for a part of the error's string. */
#define CHECK_REFUSED_ON(comm, call, expected_class, ...)                                              \
    do {                                                                                               \
        char said_[MPI_MAX_ERROR_STRING], wanted_[MPI_MAX_ERROR_STRING];                               \
        int length_;                                                                                   \
        MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);                                              \
        CHECK_RAISES(call, expected_class);                                                            \
        MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);                                           \
        MPI_Error_string(expected_class, said_, &length_);                                             \
        snprintf(wanted_, sizeof wanted_, __VA_ARGS__);                                                \
        if (!strstr(said_, wanted_)) fail_test(__FILE__, __LINE__, "'%s' lacks '%s'", said_, wanted_); \
    } while (0)

#define CHECK_REFUSED(call, ...) CHECK_REFUSED_ON(MPI_COMM_WORLD, call, __VA_ARGS__)

#endif
