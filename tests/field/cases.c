/* Usage: cases NAME. Each is something that users' jobs do, and prints "ok" from rank 0. */
#define _GNU_SOURCE
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition))

static int rank, size;

static void fail(const char* condition) {
    fprintf(stderr, "rank %d: not %s\n", rank, condition);
    MPI_Abort(WORLD, 3);
}

/* Through every part of the shared memory. */
static void exchange(void) {
    enum { WORDS = 1 << 20 };
    int *out, *in = malloc(WORDS * sizeof *in);
    MPI_Alloc_mem(WORDS * sizeof *out, MPI_INFO_NULL, &out);
    for (int words = 1; words <= WORDS; words *= 2) {
        for (int i = 0; i < words; i++) out[i] = i + words;
        MPI_Sendrecv(out, words, MPI_INT, (rank + 1) % size, 0, in, words, MPI_INT, MPI_ANY_SOURCE, 0, WORLD,
                     MPI_STATUS_IGNORE);
        REQUIRE(memcmp(in, out, words * sizeof *in) == 0);
        MPI_Allreduce(MPI_IN_PLACE, in, words, MPI_INT, MPI_SUM, WORLD);
        REQUIRE(in[0] == size * words && in[words - 1] == size * (2 * words - 1));
    }
    MPI_Free_mem(out);
    free(in);
}

static void open_requests(void) {
    enum { EACH_WAY = 250000 };
    static MPI_Request requests[2 * EACH_WAY];
    static int out[EACH_WAY], in[EACH_WAY];
    for (int i = 0; i < EACH_WAY; i++) {
        out[i] = i;
        MPI_Irecv(&in[i], 1, MPI_INT, (rank + size - 1) % size, i, WORLD, &requests[i]);
    }
    for (int i = EACH_WAY - 1; i >= 0; i--)
        MPI_Issend(&out[i], 1, MPI_INT, (rank + 1) % size, i, WORLD, &requests[EACH_WAY + i]);
    MPI_Waitall(2 * EACH_WAY, requests, MPI_STATUSES_IGNORE);
    REQUIRE(memcmp(in, out, sizeof in) == 0);
}

/* Prints the CPUs on which the rank's OpenMP threads may run. */
static void openmp(void) {
    cpu_set_t all;
    CPU_ZERO(&all);
#pragma omp parallel
#pragma omp critical
    {
        cpu_set_t own;
        sched_getaffinity(0, sizeof own, &own);
        CPU_OR(&all, &all, &own);
    }
    printf("%d CPUs\n", CPU_COUNT(&all));
}

static void* duplicate_and_talk(void* own) {
    for (int turn = 0; turn < 20; turn++) {
        MPI_Comm copy;
        MPI_Status status;
        int got = -1;
        MPI_Comm_dup(*(MPI_Comm*)own, &copy);
        MPI_Sendrecv(&turn, 1, MPI_INT, (rank + 1) % size, turn, &got, 1, MPI_INT, MPI_ANY_SOURCE,
                     MPI_ANY_TAG, copy, &status);
        REQUIRE(got == turn && status.MPI_TAG == turn && status.MPI_SOURCE == (rank + size - 1) % size);
        MPI_Comm_free(&copy);
    }
    return NULL;
}

static void threads(void) {
    enum { THREADS = 8 };
    pthread_t running[THREADS];
    MPI_Comm own[THREADS];
    for (int i = 0; i < THREADS; i++) MPI_Comm_dup(WORLD, &own[i]);
    for (int i = 0; i < THREADS; i++) pthread_create(&running[i], NULL, duplicate_and_talk, &own[i]);
    for (int i = 0; i < THREADS; i++) pthread_join(running[i], NULL);
}

int main(int argc, char** argv) {
    const char* name = argv[1];
    int provided;
    MPI_Init_thread(&argc, &argv, strcmp(name, "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED,
                    &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);

    if (strcmp(name, "exchange") == 0) exchange();
    if (strcmp(name, "open_requests") == 0) open_requests();
    if (strcmp(name, "openmp") == 0) openmp();
    if (strcmp(name, "threads") == 0) threads();
    const int late = strcmp(name, "late") == 0;
    if (late && rank == 1) sleep(60);

    MPI_Finalize();
    if (late && clock() > 6 * CLOCKS_PER_SEC) return fputs("the wait was not slept through\n", stderr), 1;
    if (rank == 0) puts("ok");
    return 0;
}
