// Each rank starts children while its messages are under way. One outlives MPI_Finalize.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { rounds = 12, largest = 4 << 20 };

static unsigned char outgoing[largest];

static void require(int condition, const char* what) {
    if (condition) return;
    fprintf(stderr, "%s\n", what);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static unsigned char byte_of(int rank, int round, int index) { return index % 251 + 7 * rank + round; }

static void await(pid_t child) {
    int status = -1;
    require(waitpid(child, &status, 0) == child && status == 0, "a child failed");
}

// The child's buffers are its own, and it runs the exit handlers.
static void fork_and_scribble(unsigned char* incoming, int bytes) {
    const pid_t child = fork();
    if (child == 0) {
        memset(outgoing, 0, bytes);
        memset(incoming, 0, bytes);
        exit(0);
    }
    await(child);
}

int main(void) {
    int rank = 0;
    int size = 0;
    unsigned char* incoming = NULL;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Alloc_mem(largest, MPI_INFO_NULL, &incoming);
    const int from = (rank + size - 1) % size;
    int gate[2];
    require(pipe(gate) == 0, "no pipe");
    pid_t lingering = 0;
    for (int round = 0; round < rounds; ++round) {
        const int bytes = largest >> 6 * (round % 4);
        for (int i = 0; i < bytes; ++i) outgoing[i] = byte_of(rank, round, i);
        MPI_Request requests[2];
        MPI_Irecv(incoming, bytes, MPI_BYTE, from, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(outgoing, bytes, MPI_BYTE, (rank + 1) % size, 0, MPI_COMM_WORLD, &requests[1]);
        if (round == 4 && (lingering = fork()) == 0) {
            close(gate[1]);
            exit((int)read(gate[0], outgoing, 1));
        }
        if ((round + rank) % 3 == 0)
            require(system("true") == 0, "system failed");
        else
            fork_and_scribble(incoming, bytes);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < bytes; ++i) require(incoming[i] == byte_of(from, round, i), "wrong data");
    }
    MPI_Free_mem(incoming);
    MPI_Finalize();
    close(gate[1]);
    await(lingering);
    puts("intact");
    return 0;
}
