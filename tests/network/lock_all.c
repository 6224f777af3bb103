/* Rank 0 prints how many more sockets it has after an epoch on all ranks that reaches only rank 1. */
#include <mpi.h>
#include <stdio.h>
#include <sys/stat.h>

static int sockets(void) {
    int count = 0;
    struct stat facts;
    for (int descriptor = 0; descriptor < 1024; descriptor++)
        count += fstat(descriptor, &facts) == 0 && S_ISSOCK(facts.st_mode);
    return count;
}

int main(int argc, char** argv) {
    int rank, word = 0, sent = 7;
    MPI_Win win;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win_create(&word, sizeof word, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        const int before = sockets();
        MPI_Win_lock_all(0, win);
        MPI_Put(&sent, 1, MPI_INT, 1, 0, 1, MPI_INT, win);
        MPI_Win_flush_all(win);
        MPI_Win_unlock_all(win);
        printf("%d\n", sockets() - before);
    }
    MPI_Win_free(&win);
    MPI_Finalize();
    return rank == 1 && word != sent;
}
