/* Rank 2 of 3 dies while it holds a lock. What needs it fails, and the rest of the window still works. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#define REQUIRE(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))
#define FAILS(call) REQUIRE((call) == MPIX_ERR_PROC_FAILED)
#define WORKS(call) REQUIRE((call) == MPI_SUCCESS)

enum { VICTIM = 2 };

static void fail(int line, const char* condition) {
    fprintf(stderr, "line %d: %s\n", line, condition);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char** argv) {
    int rank, created = 0, *own = &created, got = 0, victim = VICTIM;
    MPI_Win win;
    MPI_Group world, lost;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &victim, &lost);
    if (strcmp(argv[1], "allocated") == 0)
        MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &win);
    else
        MPI_Win_create(own, sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    *own = 10 + rank;
    if (rank == VICTIM) WORKS(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win));
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == VICTIM) {
        for (int other = 0; other < VICTIM; other++)
            MPI_Recv(NULL, 0, MPI_INT, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        raise(SIGKILL);
    }
    MPI_Send(NULL, 0, MPI_INT, VICTIM, 0, MPI_COMM_WORLD);

    FAILS(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win));
    WORKS(MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win));
    WORKS(MPI_Get(&got, 1, MPI_INT, 1, 0, 1, MPI_INT, win));
    WORKS(MPI_Win_unlock(1, win));
    REQUIRE(got == 11);

    WORKS(MPI_Win_post(lost, 0, win));
    WORKS(MPI_Win_start(lost, 0, win));
    FAILS(MPI_Put(&got, 1, MPI_INT, VICTIM, 0, 1, MPI_INT, win));
    FAILS(MPI_Win_complete(win));
    FAILS(MPI_Win_wait(win));
    FAILS(MPI_Win_fence(0, win));

    MPI_Sendrecv(NULL, 0, MPI_INT, 1 - rank, 0, NULL, 0, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    FAILS(MPI_Win_free(&win));
    REQUIRE(win == MPI_WIN_NULL);
    WORKS(MPI_Finalize());
    puts("survived");
    return 0;
}
