/* Passes checked messages both ways round a ring until standard input ends.
 *
 * Usage: traffic mixed|small|bulk
 * For each line of input, rank 0 waits for two more rounds and then prints, for the time since its
 * last report: the longest round in seconds, and the bytes that it sent per second.
 */
#include <mpi.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_MESSAGES = 16, MOST_WORDS = 1 << 19, ROUNDS_BEFORE_REPORT = 2 };

typedef struct {
    int words;
    int stride;
} Shape;

/* Each ends with an empty shape. Between them they take every path: eager in one frame and in
 * several, gathered, and bulk both contiguous and packed. */
static const Shape mixed[] = {{1, 1},     {3, 1}, {40, 1},    {500, 1}, {13000, 1}, {2, 1},
                              {90001, 1}, {7, 2}, {40003, 2}, {1, 1},   {0, 0}};
static const Shape small[] = {{1, 1}, {100, 1}, {1, 1}, {0, 0}};
static const Shape bulk[] = {{MOST_WORDS, 1}, {0, 0}};

static int rank, size;
static uint64_t *outgoing[MOST_MESSAGES], *incoming[MOST_MESSAGES];
static MPI_Datatype types[MOST_MESSAGES];

static uint64_t word_of(int sender, uint64_t serial, size_t index) {
    return (serial * 64 + sender + 1) * 0x9e3779b97f4a7c15 + index;
}

/* All have one tag, so a message that is lost, repeated or overtaken shows as wrong data. */
static double pass_round(const Shape* shapes, int count, uint64_t round) {
    const int step = round % 2 ? 1 : size - 1;
    const int to = (rank + step) % size, from = (rank + size - step) % size;
    MPI_Request requests[2 * MOST_MESSAGES];
    double bytes = 0;
    for (int m = 0; m < count; m++)
        MPI_Irecv(incoming[m], 1, types[m], from, 0, MPI_COMM_WORLD, &requests[m]);
    for (int m = 0; m < count; m++) {
        for (size_t i = 0; i < (size_t)shapes[m].words; i++)
            outgoing[m][i * shapes[m].stride] = word_of(rank, round * count + m, i);
        MPI_Isend(outgoing[m], 1, types[m], to, 0, MPI_COMM_WORLD, &requests[count + m]);
        bytes += 8.0 * shapes[m].words;
    }
    MPI_Waitall(2 * count, requests, MPI_STATUSES_IGNORE);
    for (int m = 0; m < count; m++)
        for (size_t i = 0; i < (size_t)shapes[m].words; i++)
            if (incoming[m][i * shapes[m].stride] != word_of(from, round * count + m, i)) {
                fprintf(stderr, "wrong word %zu of message %d in round %llu\n", i, m,
                        (unsigned long long)round);
                MPI_Abort(MPI_COMM_WORLD, 3);
            }
    return bytes;
}

typedef enum { NOTHING, REPORT, STOP } Order;

static Order read_order(void) {
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    char letter = 0;
    if (poll(&input, 1, 0) <= 0) return NOTHING;
    if (read(STDIN_FILENO, &letter, 1) <= 0) return STOP;
    return letter == '\n' ? REPORT : NOTHING;
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (argc != 2) MPI_Abort(MPI_COMM_WORLD, 2);
    const Shape* shapes = strcmp(argv[1], "small") == 0 ? small : strcmp(argv[1], "bulk") == 0 ? bulk : mixed;
    int count = 0;
    for (; shapes[count].words != 0; count++) {
        const size_t room = (size_t)shapes[count].words * shapes[count].stride;
        outgoing[count] = calloc(room, sizeof(uint64_t));
        incoming[count] = calloc(room, sizeof(uint64_t));
        MPI_Type_vector(shapes[count].words, 1, shapes[count].stride, MPI_UINT64_T, &types[count]);
        MPI_Type_commit(&types[count]);
    }

    double since = MPI_Wtime(), last = since, longest = 0, bytes = 0;
    int countdown = 0;
    for (uint64_t round = 0;; round++) {
        bytes += pass_round(shapes, count, round);
        const Order order = rank == 0 && countdown == 0 ? read_order() : NOTHING;
        int stop = order == STOP;
        MPI_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
        if (stop) break;
        const double now = MPI_Wtime();
        if (now - last > longest) longest = now - last;
        last = now;
        if (order == REPORT) {
            countdown = ROUNDS_BEFORE_REPORT;
        } else if (countdown != 0 && --countdown == 0) {
            printf("%.6f %.0f\n", longest, bytes / (now - since));
            fflush(stdout);
            since = now;
            longest = bytes = 0;
        }
    }
    MPI_Finalize();
    return 0;
}
