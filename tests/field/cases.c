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

/* Were each pass to cost a time slice, this would take many minutes. */
static void rally(void) {
    for (int pass = 0; pass < 100000; pass++) {
        int ball = pass, arrived = pass % 4 < 2;
        if (rank == pass % 2) MPI_Send(&ball, 1, MPI_INT, !rank, 0, WORLD);
        if (rank != !(pass % 2)) continue;
        while (!arrived) MPI_Iprobe(!rank, 0, WORLD, &arrived, MPI_STATUS_IGNORE);
        ball = -1;
        MPI_Recv(&ball, 1, MPI_INT, !rank, 0, WORLD, MPI_STATUS_IGNORE);
        REQUIRE(ball == pass);
    }
}

static void three_gibibytes(void) {
    enum { WORDS = 3 << 28 };
    int *words = malloc(WORDS * sizeof *words), count = 0;
    MPI_Status status;
    MPI_File file;
    for (int i = 0; i < WORDS && rank == 0; i++) words[i] = i;
    if (rank == 0) MPI_Send(words, WORDS, MPI_INT, 1, 0, WORLD);
    if (rank == 1) {
        MPI_Recv(words, WORDS, MPI_INT, 0, 0, WORLD, &status);
        REQUIRE(MPI_Get_count(&status, MPI_INT, &count) == MPI_SUCCESS && count == WORDS);
        MPI_File_open(MPI_COMM_SELF, "large", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                      MPI_INFO_NULL, &file);
        REQUIRE(MPI_File_write(file, words, WORDS, MPI_INT, &status) == MPI_SUCCESS);
        REQUIRE(MPI_Get_count(&status, MPI_INT, &count) == MPI_SUCCESS && count == WORDS);
        memset(words, 0, WORDS * sizeof *words);
        MPI_File_read_at(file, 0, words, WORDS, MPI_INT, &status);
        MPI_File_close(&file);
        for (int i = 0; i < WORDS; i++) REQUIRE(words[i] == i);
    }
    free(words);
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
    if (strcmp(name, "rally") == 0) rally();
    if (strcmp(name, "threads") == 0) threads();
    if (strcmp(name, "three_gibibytes") == 0) three_gibibytes();
    const int late = strcmp(name, "late") == 0;
    if (late && rank == 1) sleep(60);

    MPI_Finalize();
    if (late && clock() > 6 * CLOCKS_PER_SEC) return fputs("the wait was not slept through\n", stderr), 1;
    if (rank == 0) puts("ok");
    return 0;
}
