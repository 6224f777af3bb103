// What a long wait costs. Rank 1 waits in a receive while rank 0 sleeps, and then gets the time of sending.
// Prints the share of a core that one wait of 10 s took, and how late rank 1 woke from shorter ones.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { WAKES = 41 };

static int rank;

static double seconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

// Gives rank 1 the seconds from the send to the end of its receive.
static double wake_after(struct timespec pause) {
    double sent = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        nanosleep(&pause, NULL);
        sent = seconds_on(CLOCK_MONOTONIC);
        MPI_Send(&sent, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(&sent, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return seconds_on(CLOCK_MONOTONIC) - sent;
}

static int ascending(const void* one, const void* other) {
    const double x = *(const double*)one, y = *(const double*)other;
    return (x > y) - (x < y);
}

int main(int count, char** words) {
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double delays[WAKES];
    for (int wake = 0; wake < WAKES; ++wake) delays[wake] = wake_after((struct timespec){0, 130000000});
    qsort(delays, WAKES, sizeof *delays, ascending);
    const double before = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
    const double delay = wake_after((struct timespec){10, 0});
    if (rank == 1)
        printf(
            "a wait of 10 s: %.3f%% of a core, awake after %.0f us\n"
            "%d waits of 0.13 s: awake after %.0f us (median), %.0f us (9th decile)\n",
            (seconds_on(CLOCK_PROCESS_CPUTIME_ID) - before) * 10, delay * 1e6, WAKES, delays[WAKES / 2] * 1e6,
            delays[WAKES * 9 / 10] * 1e6);
    return MPI_Finalize();
}
