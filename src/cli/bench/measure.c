/* The MPI program of `hawser bench`:  hawser-measure MILLISECONDS LARGEST MEMORY BENCHMARK...
 *
 * Rank 0 prints these lines, whose words are parted by tabs:
 *   job RANKS POINTS PARTNER HOST PARTNER_HOST    first; rank 0 and its partner make the pair
 *   start SERIES BYTES                            before each point
 *   point SERIES BYTES SECONDS                    the median time of one message, or of one call
 */
#define _POSIX_C_SOURCE 200809L
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "gpu_memory.h"

enum {
    BATCHES = 5,
    MOST_IN_FLIGHT = 64,
    WINDOW_BYTES = 16 << 20, /* What the messages in flight may fill, if there are more than two. */
    LARGEST_FOR_RATE = 4 << 10,
    LARGEST_FOR_COLLECTIVES = 1 << 20
};

struct job {
    int rank;
    int size;
    int partner;
    int rank_on_host;
    MPI_Comm pair; /* Null on the other ranks. */
    char* sent;
    char* received;
};

/* Returns the seconds that one operation took, on average. */
typedef double kernel(const struct job* job, int bytes, long rounds);

static double ping_pong(const struct job* job, int bytes, long rounds) {
    const int other = job->rank == 0;
    const double start = MPI_Wtime();
    for (long round = 0; round < rounds; ++round) {
        if (job->rank == 0) MPI_Send(job->sent, bytes, MPI_BYTE, other, 0, job->pair);
        MPI_Recv(job->received, bytes, MPI_BYTE, other, 0, job->pair, MPI_STATUS_IGNORE);
        if (job->rank != 0) MPI_Send(job->sent, bytes, MPI_BYTE, other, 0, job->pair);
    }
    return (MPI_Wtime() - start) / (double)(2 * rounds);
}

static double stream(const struct job* job, int bytes, long rounds) {
    const int fitting = WINDOW_BYTES / bytes;
    const int window = fitting < 2 ? 2 : fitting > MOST_IN_FLIGHT ? MOST_IN_FLIGHT : fitting;
    MPI_Request requests[MOST_IN_FLIGHT];
    const double start = MPI_Wtime();
    for (long round = 0; round < rounds; ++round) {
        for (int i = 0; i < window; ++i) {
            if (job->rank == 0)
                MPI_Isend(job->sent, bytes, MPI_BYTE, 1, 0, job->pair, &requests[i]);
            else
                MPI_Irecv(job->received + (size_t)i * bytes, bytes, MPI_BYTE, 0, 0, job->pair, &requests[i]);
        }
        MPI_Waitall(window, requests, MPI_STATUSES_IGNORE);
        if (job->rank == 0)
            MPI_Recv(NULL, 0, MPI_BYTE, 1, 1, job->pair, MPI_STATUS_IGNORE);
        else
            MPI_Send(NULL, 0, MPI_BYTE, 0, 1, job->pair);
    }
    return (MPI_Wtime() - start) / (double)(window * rounds);
}

static void barrier(const struct job* job, int bytes) {
    (void)job, (void)bytes;
    MPI_Barrier(MPI_COMM_WORLD);
}

static void broadcast(const struct job* job, int bytes) {
    MPI_Bcast(job->received, bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
}

static void allreduce(const struct job* job, int bytes) {
    MPI_Allreduce(job->sent, job->received, bytes / (int)sizeof(double), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void allgather(const struct job* job, int bytes) {
    MPI_Allgather(job->sent, bytes, MPI_BYTE, job->received, bytes, MPI_BYTE, MPI_COMM_WORLD);
}

static void alltoall(const struct job* job, int bytes) {
    MPI_Alltoall(job->sent, bytes, MPI_BYTE, job->received, bytes, MPI_BYTE, MPI_COMM_WORLD);
}

/* Each call is timed by itself, or a root would run ahead and its calls would overlap. */
static double time_calls(void (*call)(const struct job*, int), const struct job* job, int bytes,
                         long rounds) {
    double seconds = 0;
    for (long round = 0; round < rounds; ++round) {
        MPI_Barrier(MPI_COMM_WORLD);
        const double start = MPI_Wtime();
        call(job, bytes);
        seconds += MPI_Wtime() - start;
    }
    return seconds / (double)rounds;
}

static const struct series {
    const char* benchmark;
    const char* name;
    kernel* between_pair;
    void (*collective)(const struct job*, int);
    int smallest;
    int largest;
    int block_for_each_rank;
} all_series[] = {
    {"latency", "latency", ping_pong, NULL, 1, 1 << 30, 0},
    {"bandwidth", "bandwidth", stream, NULL, 1, 1 << 30, 0},
    {"rate", "rate", stream, NULL, 1, LARGEST_FOR_RATE, 0},
    {"collectives", "barrier", NULL, barrier, 0, 0, 0},
    {"collectives", "bcast", NULL, broadcast, 16, LARGEST_FOR_COLLECTIVES, 0},
    {"collectives", "allreduce", NULL, allreduce, 16, LARGEST_FOR_COLLECTIVES, 0},
    {"collectives", "allgather", NULL, allgather, 16, LARGEST_FOR_COLLECTIVES, 1},
    {"collectives", "alltoall", NULL, alltoall, 16, LARGEST_FOR_COLLECTIVES, 1},
};
enum { SERIES = sizeof all_series / sizeof *all_series };

/* The slowest rank's figures: the time of one operation, and of the whole batch. */
static void run_batch(const struct series* series, const struct job* job, int bytes, long rounds,
                      double times[2]) {
    MPI_Comm team = series->collective ? MPI_COMM_WORLD : job->pair;
    MPI_Barrier(team);
    const double start = MPI_Wtime();
    times[0] = series->collective ? time_calls(series->collective, job, bytes, rounds)
                                  : series->between_pair(job, bytes, rounds);
    times[1] = MPI_Wtime() - start;
    MPI_Allreduce(MPI_IN_PLACE, times, 2, MPI_DOUBLE, MPI_MAX, team);
}

static int ascending(const void* left, const void* right) {
    const double a = *(const double*)left, b = *(const double*)right;
    return (a > b) - (a < b);
}

/* Finding how many rounds fill a batch also warms everything up. */
static double measure(const struct series* series, const struct job* job, int bytes, double seconds) {
    double times[2];
    long rounds = 1;
    run_batch(series, job, bytes, rounds, times);
    for (;; rounds *= 2) {
        run_batch(series, job, bytes, rounds, times);
        if (times[1] >= seconds / (2 * BATCHES)) break;
    }
    double figures[BATCHES];
    for (int batch = 0; batch < BATCHES; ++batch) {
        run_batch(series, job, bytes, rounds, times);
        figures[batch] = times[0];
    }
    qsort(figures, BATCHES, sizeof *figures, ascending);
    return figures[BATCHES / 2];
}

/* Sizes rise fourfold. Returns how many there are. */
static int sizes_of(const struct series* series, const struct job* job, long largest, int sizes[16]) {
    int count = 0;
    for (long bytes = series->smallest; bytes <= series->largest && bytes <= largest; bytes *= 4) {
        if (series->block_for_each_rank && bytes * job->size > WINDOW_BYTES) break;
        sizes[count++] = (int)bytes;
        if (bytes == 0) break;
    }
    return count;
}

/* Those who wait must not take the pair's cores. */
static void rejoin(void) {
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
        nanosleep(&(struct timespec){0, 5000000}, NULL);
}

static void run_series(const struct series* series, const struct job* job, long largest, double seconds) {
    int sizes[16];
    const int count = sizes_of(series, job, largest, sizes);
    for (int i = 0; i < count && (series->collective || job->pair != MPI_COMM_NULL); ++i) {
        if (job->rank == 0) printf("start\t%s\t%d\n", series->name, sizes[i]);
        const double figure = measure(series, job, sizes[i], seconds);
        if (job->rank == 0) printf("point\t%s\t%d\t%.9e\n", series->name, sizes[i], figure);
    }
    rejoin();
}

/* The first rank on another host, if there is one. */
static int choose_partner(struct job* job) {
    MPI_Comm host;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &job->rank_on_host);
    int first_here = 0;
    MPI_Allreduce(&job->rank, &first_here, 1, MPI_INT, MPI_MIN, host);
    MPI_Comm_free(&host);
    int partner = first_here == 0 ? job->size : job->rank;
    MPI_Allreduce(MPI_IN_PLACE, &partner, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    return partner == job->size ? 1 : partner;
}

static void introduce(const struct job* job, int points) {
    char names[2][MPI_MAX_PROCESSOR_NAME] = {{0}};
    char own[MPI_MAX_PROCESSOR_NAME] = {0};
    int length = 0;
    if (job->pair == MPI_COMM_NULL) return;
    MPI_Get_processor_name(own, &length);
    MPI_Gather(own, sizeof own, MPI_CHAR, names, sizeof own, MPI_CHAR, 0, job->pair);
    if (job->rank == 0)
        printf("job\t%d\t%d\t%d\t%s\t%s\n", job->size, points, job->partner, names[0], names[1]);
}

/* Written, so that its pages exist and are not all the kernel's one page of zeroes. */
static char* allocate(const struct job* job, const char* kind, size_t bytes) {
    if (strcmp(kind, "host") != 0) return allocate_with_cuda(kind, job->rank_on_host, bytes, 0x3f);
    char* memory = malloc(bytes);
    if (memory) return memset(memory, 0x3f, bytes);
    fprintf(stderr, "hawser-measure: no memory for a buffer of %zu bytes\n", bytes);
    MPI_Abort(MPI_COMM_WORLD, 1);
    return NULL;
}

int main(int count, char** words) {
    struct job job;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.size);
    const long largest = count > 4 ? strtol(words[2], NULL, 10) : 0;
    if (job.size < 2 || largest < 1 || largest > 1 << 30) {
        fputs("This program is run by `hawser bench`.\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    job.partner = choose_partner(&job);
    const int paired = job.rank == 0 || job.rank == job.partner;
    MPI_Comm_split(MPI_COMM_WORLD, paired ? 0 : MPI_UNDEFINED, 0, &job.pair);
    const size_t room = paired && 2 * largest > WINDOW_BYTES ? 2 * largest : WINDOW_BYTES;
    job.sent = allocate(&job, words[3], room);
    job.received = allocate(&job, words[3], room);

    int wanted[SERIES] = {0};
    int points = 0;
    for (int i = 0; i < SERIES; ++i) {
        int sizes[16];
        for (int word = 4; word < count; ++word)
            wanted[i] |= strcmp(words[word], all_series[i].benchmark) == 0;
        if (wanted[i]) points += sizes_of(&all_series[i], &job, largest, sizes);
    }
    introduce(&job, points);
    for (int i = 0; i < SERIES; ++i)
        if (wanted[i]) run_series(&all_series[i], &job, largest, strtod(words[1], NULL) / 1000);

    if (strcmp(words[3], "host") == 0) {
        free(job.sent);
        free(job.received);
    }
    if (paired) MPI_Comm_free(&job.pair);
    return MPI_Finalize();
}
