/* The MPI program of `hawser doctor --acceptance`. It checks every byte that it receives.
 *
 * Rank 0 prints a line for each check, whose words are parted by tabs:  check NAME WRONG
 * WRONG counts the buffers, over all ranks, that did not hold what was sent.
 */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { LARGEST = 1 << 20, BURST = 300, ROUNDS = 3 }; /* Sizes count 64-bit words. */

static int rank;
static int size;
static long wrong;

/* Differs from word to word, and from one `seed` to another. */
static uint64_t word_at(uint64_t seed, size_t index) {
    return (seed * 1000003 + index) * 0x9e3779b97f4a7c15U;
}

static uint64_t seed_of(int source, int destination, int round) {
    return ((uint64_t)source * (uint64_t)size + (uint64_t)destination) * 4099 + (uint64_t)round;
}

static uint64_t* allocate(size_t words) {
    uint64_t* memory = calloc(words + 1, sizeof *memory);
    if (memory) return memory;
    fprintf(stderr, "hawser-accept: no memory for a buffer of %zu words\n", words);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static void fill(uint64_t* buffer, size_t words, uint64_t seed) {
    for (size_t i = 0; i < words; ++i) buffer[i] = word_at(seed, i);
}

static void expect(const uint64_t* buffer, size_t words, size_t stride, uint64_t seed) {
    size_t i = 0;
    while (i < words && buffer[i * stride] == word_at(seed, i)) ++i;
    wrong += i != words;
}

/* Its buffers are new each time, so a registration that outlives its memory gives wrong data. */
static void exchange(int distance, int words, int stride, int round) {
    const int to = (rank + distance) % size, from = (rank + size - distance) % size;
    uint64_t* sent = allocate(words);
    uint64_t* received = allocate((size_t)words * stride);
    MPI_Datatype spread;
    MPI_Type_vector(words, 1, stride, MPI_UINT64_T, &spread);
    MPI_Type_commit(&spread);
    fill(sent, words, seed_of(rank, to, round));
    MPI_Sendrecv(sent, words, MPI_UINT64_T, to, 0, received, 1, spread, from, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    expect(received, words, stride, seed_of(from, rank, round));
    MPI_Type_free(&spread);
    free(sent);
    free(received);
}

static void messages(void) {
    int round = 0;
    for (int distance = 1; distance < size; distance *= 2)
        for (int words = 0; words <= LARGEST; words = 4 * words + 3)
            for (int again = 0; again < ROUNDS; ++again)
                exchange(distance, words, again == 1 ? 2 : 1, round++);
}

static int burst_words(int message) { return message % 10 == 0 ? 9000 : message % 50; }

/* Every rank sends to rank 0 at once, more than any queue holds, and before it receives. */
static void many_to_one(void) {
    uint64_t* buffers[BURST];
    MPI_Request requests[BURST];
    for (int i = 0; i < BURST; ++i) {
        buffers[i] = allocate(burst_words(i));
        fill(buffers[i], burst_words(i), seed_of(rank, 0, i));
        MPI_Isend(buffers[i], burst_words(i), MPI_UINT64_T, 0, 1, MPI_COMM_WORLD, &requests[i]);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    uint64_t* received = allocate(burst_words(0));
    for (int source = 0; source < size && rank == 0; ++source)
        for (int i = 0; i < BURST; ++i) {
            MPI_Recv(received, burst_words(i), MPI_UINT64_T, source, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            expect(received, burst_words(i), 1, seed_of(source, 0, i));
        }
    MPI_Waitall(BURST, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < BURST; ++i) free(buffers[i]);
    free(received);
}

static void collectives_of(int words, int round, uint64_t* sent, uint64_t* received) {
    const int root = round % size;
    fill(received, words, seed_of(rank, 0, round));
    MPI_Bcast(received, words, MPI_UINT64_T, root, MPI_COMM_WORLD);
    expect(received, words, 1, seed_of(root, 0, round));

    /* All ranks' words but the root's cancel out, since each is given by two ranks. */
    for (int i = 0; i < words; ++i)
        sent[i] = word_at(seed_of(rank, 1, round), i) ^ word_at(seed_of((rank + 1) % size, 1, round), i) ^
                  (rank == root ? word_at(round, i) : 0);
    MPI_Allreduce(sent, received, words, MPI_UINT64_T, MPI_BXOR, MPI_COMM_WORLD);
    expect(received, words, 1, round);

    const int block = words / size;
    fill(sent, block, seed_of(rank, 2, round));
    MPI_Allgather(sent, block, MPI_UINT64_T, received, block, MPI_UINT64_T, MPI_COMM_WORLD);
    for (int other = 0; other < size; ++other) {
        expect(received + (size_t)other * block, block, 1, seed_of(other, 2, round));
        fill(sent + (size_t)other * block, block, seed_of(rank, other, round));
    }
    MPI_Alltoall(sent, block, MPI_UINT64_T, received, block, MPI_UINT64_T, MPI_COMM_WORLD);
    for (int other = 0; other < size; ++other)
        expect(received + (size_t)other * block, block, 1, seed_of(other, rank, round));
    MPI_Barrier(MPI_COMM_WORLD);
}

static void collectives(void) {
    uint64_t* sent = allocate(LARGEST);
    uint64_t* received = allocate(LARGEST);
    int round = 0;
    for (int words = 1; words <= LARGEST; words = 8 * words + 1)
        for (int again = 0; again < ROUNDS; ++again) collectives_of(words, round++, sent, received);
    free(sent);
    free(received);
}

/* Each rank writes and reads its neighbour's window, and all add to the word after rank 0's data. */
static void windows(void) {
    const int to = (rank + 1) % size, from = (rank + size - 1) % size;
    uint64_t* exposed = allocate(LARGEST);
    uint64_t* own = allocate(LARGEST);
    MPI_Win window;
    MPI_Win_create(exposed, (LARGEST + 1) * sizeof *exposed, sizeof *exposed, MPI_INFO_NULL, MPI_COMM_WORLD,
                   &window);
    MPI_Win_lock_all(0, window);
    uint64_t rounds = 0;
    for (int words = 1; words <= LARGEST; words = 8 * words + 1, ++rounds) {
        const uint64_t one = 1;
        fill(own, words, seed_of(rank, to, words));
        MPI_Put(own, words, MPI_UINT64_T, to, 0, words, MPI_UINT64_T, window);
        MPI_Accumulate(&one, 1, MPI_UINT64_T, 0, LARGEST, 1, MPI_UINT64_T, MPI_SUM, window);
        MPI_Win_flush_all(window);
        fill(own, words, 0);
        MPI_Get(own, words, MPI_UINT64_T, to, 0, words, MPI_UINT64_T, window);
        MPI_Win_flush(to, window);
        expect(own, words, 1, seed_of(rank, to, words));
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Win_sync(window);
        expect(exposed, words, 1, seed_of(from, rank, words));
        MPI_Barrier(MPI_COMM_WORLD);
    }
    wrong += rank == 0 && exposed[LARGEST] != rounds * (uint64_t)size;
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    free(exposed);
    free(own);
}

static void run(const char* name, void (*check)(void)) {
    long total = 0;
    wrong = 0;
    check();
    MPI_Reduce(&wrong, &total, 1, MPI_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("check\t%s\t%ld\n", name, total);
}

int main(int count, char** words) {
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    setvbuf(stdout, NULL, _IOLBF, 0);
    run("messages", messages);
    run("many-to-one", many_to_one);
    run("collectives", collectives);
    run("windows", windows);
    return MPI_Finalize();
}
