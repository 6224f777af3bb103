/* Ranks that are outside MPI, stopped, or short of descriptors. Usage: absences SCENE FOLDER */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WORDS = 4 << 20, BURST = 20 };

static int rank, size;
static int large[WORDS];

static void require(int ok, const char* what) {
    if (ok) return;
    fprintf(stderr, "rank %d: %s\n", rank, what);
    MPI_Abort(MPI_COMM_WORLD, 3);
}

static void post_sign(const char* name) {
    FILE* sign = fopen(name, "w");
    require(sign && fclose(sign) == 0, "cannot make a file");
}

static void await_sign(const char* name) {
    while (access(name, F_OK) != 0) usleep(1000);
}

static void fill_large(void) {
    for (int i = 0; i < WORDS; i++) large[i] = i ^ 0x5a5a;
}

static void check_large(void) {
    for (int i = 0; i < WORDS; i++) require(large[i] == (i ^ 0x5a5a), "wrong data");
}

/* Neither step can end unless something works for the rank that is away. */
static void computing(void) {
    MPI_Request requests[BURST];
    int numbers[BURST];
    for (int twice = 0; twice < 2; twice++) { /* Before there is a connection, and after. */
        for (int i = 0; i < BURST; i++) {
            numbers[i] = rank == 0 ? i : -1;
            if (rank == 0) MPI_Isend(&numbers[i], 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &requests[i]);
            if (rank == 1) MPI_Irecv(&numbers[i], 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[i]);
        }
        if (rank == 0) await_sign(twice ? "second" : "first");
        MPI_Waitall(BURST, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < BURST; i++) require(numbers[i] == i, "wrong number");
        if (rank == 1) post_sign(twice ? "second" : "first");
    }
    if (rank == 0) {
        fill_large();
        MPI_Send(large, WORDS, MPI_INT, 1, 0, MPI_COMM_WORLD);
        post_sign("sent");
    } else {
        MPI_Irecv(large, WORDS, MPI_INT, 0, 0, MPI_COMM_WORLD, requests);
        await_sign("sent");
        MPI_Wait(requests, MPI_STATUS_IGNORE);
        check_large();
    }
}

static void stop_here(void) {
    printf("%d\n", (int)getpid());
    fflush(stdout);
    raise(SIGSTOP);
}

/* Rank 1 stops with bulk pouring into its sockets, and rank 2 before anyone has dialled it. */
static void stopped(void) {
    MPI_Request request;
    if (rank == 0) {
        MPI_Request both[2];
        fill_large();
        await_sign("stopping");
        for (int to = 1; to <= 2; to++)
            MPI_Isend(large, WORDS, MPI_INT, to, 0, MPI_COMM_WORLD, &both[to - 1]);
        MPI_Waitall(2, both, MPI_STATUSES_IGNORE);
        return;
    }
    if (rank == 1) MPI_Probe(0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(large, WORDS, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
    if (rank == 2) post_sign("stopping");
    stop_here();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_large();
}

static void everyone_to_everyone(void) {
    MPI_Request* requests = calloc(2 * (size_t)size, sizeof(MPI_Request));
    for (int round = 0; round < 2; round++) {
        for (int peer = 0; peer < size; peer++) {
            large[size + peer] = (round * size + rank) * size + peer;
            MPI_Irecv(&large[peer], 1, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[peer]);
            MPI_Isend(&large[size + peer], 1, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[size + peer]);
        }
        MPI_Waitall(2 * size, requests, MPI_STATUSES_IGNORE);
        for (int peer = 0; peer < size; peer++)
            require(large[peer] == (round * size + peer) * size + rank, "wrong number");
    }
    free(requests);
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    require(argc == 3 && chdir(argv[2]) == 0, "usage: absences SCENE FOLDER");
    if (strcmp(argv[1], "computing") == 0)
        computing();
    else if (strcmp(argv[1], "stopped") == 0)
        stopped();
    else
        everyone_to_everyone();
    MPI_Finalize();
    if (rank == 0) puts("ok");
    return 0;
}
