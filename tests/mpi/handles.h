/* A handle of each kind, for the tests of conversions. */
#ifndef HAWSER_TESTS_HANDLES_H
#define HAWSER_TESTS_HANDLES_H

#include "harness.h"

typedef struct {
    MPI_Comm comm;
    MPI_Group group;
    MPI_Info info;
    MPI_Request request;
    MPI_Message message;
} Handles;

static inline Handles make_handles(void) {
    Handles made;
    MPI_Comm_dup(MPI_COMM_SELF, &made.comm);
    MPI_Comm_group(made.comm, &made.group);
    MPI_Info_create(&made.info);
    MPI_Issend(NULL, 0, MPI_INT, 0, 0, made.comm, &made.request);
    MPI_Mprobe(0, 0, made.comm, &made.message, MPI_STATUS_IGNORE);
    return made;
}

static inline void free_handles(Handles* made) {
    MPI_Mrecv(NULL, 0, MPI_INT, &made->message, MPI_STATUS_IGNORE);
    MPI_Wait(&made->request, MPI_STATUS_IGNORE);
    MPI_Info_free(&made->info);
    MPI_Group_free(&made->group);
    MPI_Comm_free(&made->comm);
}

#define FOR_EACH_HANDLE(check, made)          \
    do {                                      \
        check(Comm, (made).comm);             \
        check(Group, (made).group);           \
        check(Info, (made).info);             \
        check(Request, (made).request);       \
        check(Message, (made).message);       \
        check(Errhandler, MPI_ERRORS_RETURN); \
        check(Op, MPI_MAXLOC);                \
        check(Win, MPI_WIN_NULL);             \
        check(File, MPI_FILE_NULL);           \
    } while (0)

#endif
