/* Loads a network with many pairs of ranks at once, and checks every byte that arrives.
 *
 * Usage: stress [--min BYTES] [--max BYTES] [--factor N] [--repeats N] [--window N]
 *
 * Rank r is paired with r + size/2, so that pairs cross hosts when ranks are placed by slot. For 1, 2,
 * 4 ... and then all pairs, one way and both ways, and for each size, a sender posts a window of
 * messages at once, `repeats` times. Rank 0 prints what all pairs moved together. Filling and checking
 * are not timed.
 */
#include <errno.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Large messages get a smaller window, to bound the memory that a rank needs. */
enum { WINDOW_BYTES = 16 << 20, LARGEST_OPTION = 1 << 30 };

typedef struct {
    long min, max, factor, repeats, window;
} Options;

static int rank, size;
static uint64_t messages_so_far; /* The same on every rank. No two messages have the same bytes. */

static int parse(int argc, char** argv, Options* options) {
    const struct {
        const char* name;
        long* value;
        long least;
    } known[] = {{"--min", &options->min, 1},
                 {"--max", &options->max, 1},
                 {"--factor", &options->factor, 2},
                 {"--repeats", &options->repeats, 1},
                 {"--window", &options->window, 1}};
    const size_t count = sizeof known / sizeof *known;
    for (int i = 1; i < argc; i += 2) {
        size_t which = 0;
        while (which < count && strcmp(argv[i], known[which].name) != 0) which++;
        if (which == count || i + 1 == argc) return 0;
        char* end = NULL;
        errno = 0;
        const long value = strtol(argv[i + 1], &end, 10);
        if (errno != 0 || *end != '\0' || value < known[which].least || value > LARGEST_OPTION) return 0;
        *known[which].value = value;
    }
    return options->min <= options->max;
}

static void* allocate(size_t bytes) {
    void* memory = malloc(bytes);
    if (memory) return memory;
    fprintf(stderr, "stress: rank %d cannot allocate %zu bytes\n", rank, bytes);
    MPI_Abort(MPI_COMM_WORLD, 1);
    abort();
}

static void fill(unsigned char* message, size_t bytes, int sender, uint64_t serial) {
    uint64_t word = (serial * size + sender + 1) * 0x9e3779b97f4a7c15;
    size_t done = 0;
    for (; done + sizeof word <= bytes; done += sizeof word, word += 0x2545f4914f6cdd1d)
        memcpy(message + done, &word, sizeof word);
    memcpy(message + done, &word, bytes - done);
}

/* Returns the seconds that this rank spent communicating. */
static double exchange(int pairs, int both_ways, size_t bytes, long window, long repeats) {
    const int half = size / 2, first = rank < half, partner = first ? rank + half : rank - half;
    const int active = rank < 2 * half && rank % half < pairs;
    const long sends = active && (first || both_ways) ? window : 0;
    const long receives = active && (!first || both_ways) ? window : 0;
    unsigned char* outgoing = allocate(bytes * (sends + receives + 1));
    unsigned char *incoming = outgoing + bytes * sends, *expected = incoming + bytes * receives;
    MPI_Request* requests = allocate(2 * window * sizeof *requests);
    double seconds = 0;
    for (long repeat = 0; repeat < repeats; repeat++, messages_so_far += window) {
        for (long m = 0; m < sends; m++) fill(outgoing + m * bytes, bytes, rank, messages_so_far + m);
        memset(incoming, 0, bytes * receives);
        MPI_Barrier(MPI_COMM_WORLD);
        const double start = MPI_Wtime();
        for (long m = 0; m < receives; m++)
            MPI_Irecv(incoming + m * bytes, (int)bytes, MPI_BYTE, partner, 0, MPI_COMM_WORLD, &requests[m]);
        for (long m = 0; m < sends; m++)
            MPI_Isend(outgoing + m * bytes, (int)bytes, MPI_BYTE, partner, 0, MPI_COMM_WORLD,
                      &requests[receives + m]);
        MPI_Waitall((int)(receives + sends), requests, MPI_STATUSES_IGNORE);
        seconds += MPI_Wtime() - start;
        for (long m = 0; m < receives; m++) {
            fill(expected, bytes, partner, messages_so_far + m);
            if (memcmp(incoming + m * bytes, expected, bytes) == 0) continue;
            fprintf(stderr, "stress: rank %d got wrong data from rank %d in a message of %zu bytes\n", rank,
                    partner, bytes);
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
    }
    free(requests);
    free(outgoing);
    return seconds;
}

static void measure(const Options* options, int pairs, int both_ways, long bytes) {
    const long fitting = bytes < WINDOW_BYTES ? WINDOW_BYTES / bytes : 1;
    const long window = fitting < options->window ? fitting : options->window;
    const double own = exchange(pairs, both_ways, bytes, window, options->repeats);
    double slowest = 0;
    MPI_Reduce(&own, &slowest, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    if (rank != 0) return;
    const double messages = (double)pairs * (both_ways ? 2 : 1) * (double)window * (double)options->repeats;
    printf("%5d %9s %10ld %12.2f %12.0f\n", pairs, both_ways ? "both" : "one", bytes,
           messages * (double)bytes / slowest / 1e6, messages / slowest);
    fflush(stdout);
}

static long next_step(long value, long factor, long last) {
    return value < last && value * factor > last ? last : value * factor;
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    Options options = {.min = 8, .max = 8 << 20, .factor = 4, .repeats = 10, .window = 64};
    if (!parse(argc, argv, &options) || size < 2) {
        if (rank == 0)
            fprintf(stderr,
                    "usage, on 2 ranks or more: stress [--min BYTES] [--max BYTES] [--factor N] "
                    "[--repeats N] [--window N]\n");
        MPI_Finalize();
        return 2;
    }
    if (rank == 0) printf("%5s %9s %10s %12s %12s\n", "pairs", "direction", "bytes", "MB/s", "messages/s");
    for (long pairs = 1; pairs <= size / 2; pairs = next_step(pairs, 2, size / 2))
        for (int both_ways = 0; both_ways < 2; both_ways++)
            for (long bytes = options.min; bytes <= options.max;
                 bytes = next_step(bytes, options.factor, options.max))
                measure(&options, (int)pairs, both_ways, bytes);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) printf("all data arrived intact\n");
    return MPI_Finalize();
}
