/* Rank 1 stops itself. Rank 0, which shares its process ids, writes and reads its window meanwhile. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WORDS = 50000 };

static int is_stopped(int process) {
    char path[64], line[512] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", process);
    FILE* file = fopen(path, "r");
    if (!file || !fgets(line, sizeof line, file)) abort();
    fclose(file);
    return strstr(line, ") T ") != NULL;
}

static int reach(MPI_Win win, int target_process) {
    static int written[WORDS], found[WORDS];
    for (int i = 0; i < WORDS; i++) written[i] = i + 1;
    while (!is_stopped(target_process)) usleep(10000);
    MPI_Put(written, 1, MPI_INT, 1, 0, 1, MPI_INT, win);
    MPI_Put(written + 1, WORDS - 1, MPI_INT, 1, 1, WORDS - 1, MPI_INT, win);
    MPI_Win_flush(1, win);
    MPI_Get(found, WORDS, MPI_INT, 1, 0, WORDS, MPI_INT, win);
    MPI_Win_flush(1, win);
    const int right = is_stopped(target_process) && memcmp(written, found, sizeof found) == 0;
    kill(target_process, SIGCONT);
    return right;
}

int main(int argc, char** argv) {
    int rank, right = 1, target_process = getpid();
    int* memory = NULL;
    MPI_Win win;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const int allocates = strcmp(argv[1], "allocate") == 0;
    if (allocates) {
        MPI_Win_allocate(WORDS * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win);
    } else {
        memory = calloc(WORDS, sizeof(int));
        MPI_Win_create(memory, WORDS * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    }
    MPI_Win_lock_all(0, win);
    MPI_Bcast(&target_process, 1, MPI_INT, 1, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    /* Rank 1 stops only when rank 0 needs nothing more of it. */
    if (rank == 0) {
        MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
        right = reach(win, target_process);
    } else {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        raise(SIGSTOP);
        MPI_Win_sync(win);
        for (int i = 0; i < WORDS; i++) right &= memory[i] == i + 1;
    }
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
    if (!allocates) free(memory);
    puts(right ? "right" : "wrong");
    return MPI_Finalize();
}
