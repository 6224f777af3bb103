/* What a rank costs on one host, as the job grows. Rank 0 prints a figure a line: see docs/scale.md. */
#define _GNU_SOURCE
#include <dirent.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { HALO_BYTES = 64 << 10, HALO_TURNS = 40, SHIFTS = 1200, POLLS = 20000 };

static int rank, size;

static void require(int holds, const char* what) {
    if (holds) return;
    fprintf(stderr, "rank %d: %s\n", rank, what);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static double seconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void print_most(const char* name, double value) {
    double most = 0;
    MPI_Reduce(&value, &most, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("%s %f\n", name, most);
}

/* Sums a field of a file of /proc. With `mapping`, only for the mappings whose line has that in it. */
static long kibibytes(const char* path, const char* field, const char* mapping) {
    char line[512];
    long sum = 0;
    int counts = !mapping;
    FILE* file = fopen(path, "r");
    require(file != NULL, path);
    while (fgets(line, sizeof line, file)) {
        if (mapping && strcspn(line, "-") < strcspn(line, ":")) counts = strstr(line, mapping) != NULL;
        if (counts && strncmp(line, field, strlen(field)) == 0) sum += strtol(line + strlen(field), NULL, 10);
    }
    fclose(file);
    return sum;
}

/* Its private pages, its share of the shared ones that it has touched, and its page tables. */
static double own_memory(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    long own =
        kibibytes("/proc/self/smaps_rollup", "Pss:", NULL) + kibibytes("/proc/self/status", "VmPTE:", NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    return (double)own;
}

static int descriptors(void) {
    int count = -3; /* Two dots, and the listing's own. */
    DIR* folder = opendir("/proc/self/fd");
    require(folder != NULL, "/proc/self/fd");
    while (readdir(folder)) count++;
    closedir(folder);
    return count;
}

/* With four neighbours, for long enough to go all round the rings and the pool. */
static void exchange_halos(void) {
    static char sent[HALO_BYTES], received[HALO_BYTES];
    const int offsets[] = {1, -1, 4, -4}, lengths[] = {400, HALO_BYTES / 4, HALO_BYTES};
    for (int turn = 0; turn < HALO_TURNS; turn++)
        for (int side = 0; side < 4; side++) {
            int to = (rank + 4 * size + offsets[side]) % size,
                from = (rank + 4 * size - offsets[side]) % size;
            for (int kind = 0; kind < (turn < 2 ? 3 : 2); kind++)
                MPI_Sendrecv(sent, lengths[kind], MPI_CHAR, to, 0, received, lengths[kind], MPI_CHAR, from, 0,
                             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    /* What goes both ways stays in the bays, and the pool grows by only a block for each lap. */
    const int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    for (int shift = 0; shift < SHIFTS; shift++) {
        MPI_Sendrecv(sent, HALO_BYTES, MPI_CHAR, next, 0, received, HALO_BYTES, MPI_CHAR, previous, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        /* Or a rank could run ahead, and the figure would count the early messages that the next one keeps.
         */
        if (shift % 3 == 0)
            MPI_Sendrecv(NULL, 0, MPI_CHAR, previous, 1, NULL, 0, MPI_CHAR, next, 1, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    }
}

/* The `v` form sends every block straight to its owner, so each rank hears from all the others. */
static void talk_to_all(void) {
    int *numbers = calloc(4 * (size_t)size, sizeof *numbers), sum = 0;
    require(numbers != NULL, "no memory");
    int *sent = numbers, *received = sent + size, *counts = received + size, *places = counts + size;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    require(sum == size * (size - 1) / 2, "allreduce is wrong");
    for (int peer = 0; peer < size; peer++) {
        sent[peer] = rank * size + peer;
        counts[peer] = 1;
        places[peer] = peer;
    }
    MPI_Alltoall(sent, 1, MPI_INT, received, 1, MPI_INT, MPI_COMM_WORLD);
    for (int peer = 0; peer < size; peer++)
        require(received[peer] == peer * size + rank, "alltoall is wrong");
    MPI_Alltoallv(received, counts, places, MPI_INT, sent, counts, places, MPI_INT, MPI_COMM_WORLD);
    for (int peer = 0; peer < size; peer++) require(sent[peer] == rank * size + peer, "alltoallv is wrong");
    free(numbers);
}

static void forget_touched_pages(void) {
    FILE* file = fopen("/proc/self/clear_refs", "w");
    require(file && fputs("1", file) >= 0 && fclose(file) == 0, "/proc/self/clear_refs");
}

/* Rank 0 polls while the others wait for it. Unlike the time, the pages read are the same on a busy host. */
static void poll_idly(void) {
    int found = 0;
    if (rank != 0) {
        MPI_Send(NULL, 0, MPI_INT, 0, 1, MPI_COMM_WORLD);
        MPI_Recv(NULL, 0, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        return;
    }
    for (int peer = 1; peer < size; peer++)
        MPI_Recv(NULL, 0, MPI_INT, peer, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    usleep(200000); /* For them to fall asleep. */
    forget_touched_pages();
    double start = seconds(CLOCK_THREAD_CPUTIME_ID);
    for (int poll = 0; poll < POLLS; poll++)
        MPI_Iprobe(MPI_ANY_SOURCE, 2, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    printf("poll_nanoseconds %f\n", (seconds(CLOCK_THREAD_CPUTIME_ID) - start) / POLLS * 1e9);
    printf("poll_shared_pages %ld\n",
           kibibytes("/proc/self/smaps", "Referenced:", "/memfd:") * 1024 / getpagesize());
    for (int peer = 1; peer < size; peer++) MPI_Send(NULL, 0, MPI_INT, peer, 1, MPI_COMM_WORLD);
}

int main(void) {
    MPI_Init(NULL, NULL);
    double started = seconds(CLOCK_MONOTONIC);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    print_most("started_at", started);
    print_most("kib_at_start", own_memory());
    exchange_halos();
    print_most("kib_with_few_peers", own_memory());
    talk_to_all();
    print_most("kib_with_all_peers", own_memory());
    print_most("descriptors", descriptors());
    poll_idly();
    return MPI_Finalize();
}
