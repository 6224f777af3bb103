/* Checked traffic of every kind, from three threads, until standard input ends.
 *
 * At the start, each rank prints its process id. For each line of input, rank 0 waits for two more rounds and
 * then prints the number of rounds, and the most KiB of memory and descriptors that any rank has.
 */
#include <dirent.h>
#include <mpi.h>
#include <poll.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition))

enum { TALKERS = 2, MESSAGES = 6, MOST_WORDS = 1 << 16, ROUNDS_BEFORE_REPORT = 2 };

static int rank, size;
static uint64_t round_number;

static void fail(const char* condition) {
    fprintf(stderr, "rank %d, round %llu: not %s\n", rank, (unsigned long long)round_number, condition);
    MPI_Abort(WORLD, 3);
}

static uint64_t key_of(int sender, int part) {
    const uint64_t mixed = ((round_number * 64 + sender) * 64 + part + 1) * 0x9e3779b97f4a7c15;
    return (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9;
}

/* As often short as long. */
static int words_of(uint64_t key) { return 1 + (int)((key >> 40) % MOST_WORDS >> (key >> 20) % 17); }

static void fill(uint64_t* words, int count, uint64_t key) {
    for (int i = 0; i < count; i++) words[i] = key + i;
}

static int holds(const uint64_t* words, int count, uint64_t key) {
    for (int i = 0; i < count; i++)
        if (words[i] != key + i) return 0;
    return 1;
}

typedef struct {
    int number;
    uint64_t out[MESSAGES][MOST_WORDS], in[MESSAGES][MOST_WORDS];
} Talker;

/* A thread's messages have one tag, so one that is lost, repeated or overtaken shows as wrong data. */
static void* talk(void* self) {
    Talker* talker = self;
    const int step = 1 + (int)((round_number + talker->number) % (size - 1));
    const int to = (rank + step) % size, from = (rank + size - step) % size,
              first = talker->number * MESSAGES;
    MPI_Request requests[2 * MESSAGES];
    MPI_Status statuses[2 * MESSAGES];
    for (int m = 0; m < MESSAGES; m++) {
        const uint64_t key = key_of(rank, first + m);
        fill(talker->out[m], words_of(key), key);
        MPI_Isend(talker->out[m], words_of(key), MPI_UINT64_T, to, talker->number, WORLD,
                  &requests[MESSAGES + m]);
    }
    for (int m = 0; m < MESSAGES; m++)
        MPI_Irecv(talker->in[m], MOST_WORDS, MPI_UINT64_T, from, talker->number, WORLD, &requests[m]);
    MPI_Waitall(2 * MESSAGES, requests, statuses);
    for (int m = 0; m < MESSAGES; m++) {
        const uint64_t key = key_of(from, first + m);
        int count = 0;
        MPI_Get_count(&statuses[m], MPI_UINT64_T, &count);
        REQUIRE(count == words_of(key) && holds(talker->in[m], count, key));
    }
    return NULL;
}

static void gather_and_reduce(void) {
    static uint64_t out[MOST_WORDS], in[MOST_WORDS];
    const int root = (int)(round_number % size), words = words_of(key_of(root, 60));
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy);
    fill(out, words, key_of(rank, 61));
    MPI_Bcast(rank == root ? out : in, words, MPI_UINT64_T, root, copy);
    REQUIRE(rank == root || holds(in, words, key_of(root, 61)));
    MPI_Comm_free(&copy);

    uint64_t sum = 0;
    for (int member = 0; member < size; member++) sum += key_of(member, 61);
    MPI_Allreduce(out, in, words, MPI_UINT64_T, MPI_SUM, WORLD);
    for (int i = 0; i < words; i++) REQUIRE(in[i] == sum + (uint64_t)i * size);

    const int block = words / size;
    MPI_Alltoall(out, block, MPI_UINT64_T, in, block, MPI_UINT64_T, WORLD);
    for (int member = 0; member < size; member++)
        REQUIRE(holds(in + (size_t)member * block, block, key_of(member, 61) + (uint64_t)rank * block));
}

/* A window's first word counts visits, which a lost or repeated accumulate would spoil for good. */
static void visit(MPI_Win window) {
    static uint64_t out[MOST_WORDS], in[MOST_WORDS];
    const int target = (rank + 1 + (int)(round_number % (size - 1))) % size;
    const uint64_t one = 1, key = key_of(rank, 62);
    const int words = words_of(key);
    uint64_t visits = 0;
    fill(out, words, key);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window);
    MPI_Fetch_and_op(&one, &visits, MPI_UINT64_T, target, 0, MPI_SUM, window);
    MPI_Put(out, words, MPI_UINT64_T, target, 1, words, MPI_UINT64_T, window);
    MPI_Win_flush(target, window);
    MPI_Get(in, words, MPI_UINT64_T, target, 1, words, MPI_UINT64_T, window);
    MPI_Win_unlock(target, window);
    REQUIRE(visits == round_number && holds(in, words, key));
}

static void report(void) {
    long used[2] = {0, 0};
    char line[128];
    FILE* status = fopen("/proc/self/status", "r");
    DIR* descriptors = opendir("/proc/self/fd");
    REQUIRE(status && descriptors);
    while (fgets(line, sizeof line, status)) sscanf(line, "RssAnon: %ld", &used[0]);
    while (readdir(descriptors)) used[1]++;
    fclose(status);
    closedir(descriptors);
    MPI_Allreduce(MPI_IN_PLACE, used, 2, MPI_LONG, MPI_MAX, WORLD);
    if (rank == 0) printf("%llu %ld %ld\n", (unsigned long long)round_number, used[0], used[1]);
    fflush(stdout);
}

enum { NOTHING, REPORT, STOP };

static int read_order(void) {
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    char letter = 0;
    if (poll(&input, 1, 0) <= 0) return NOTHING;
    return read(STDIN_FILENO, &letter, 1) <= 0 ? STOP : REPORT;
}

int main(int argc, char** argv) {
    static Talker talkers[TALKERS];
    int provided;
    uint64_t* memory;
    MPI_Win window;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    MPI_Win_allocate((1 + MOST_WORDS) * sizeof *memory, sizeof *memory, MPI_INFO_NULL, WORLD, &memory,
                     &window);
    memory[0] = 0;
    printf("%d\n", (int)getpid());
    fflush(stdout);
    MPI_Barrier(WORLD);

    for (int order = NOTHING, countdown = 0; order != STOP; round_number++) {
        pthread_t threads[TALKERS];
        for (int i = 0; i < TALKERS; i++) {
            talkers[i].number = i;
            REQUIRE(pthread_create(&threads[i], NULL, talk, &talkers[i]) == 0);
        }
        visit(window);
        gather_and_reduce();
        for (int i = 0; i < TALKERS; i++) pthread_join(threads[i], NULL);
        order = rank == 0 && countdown == 0 ? read_order() : NOTHING;
        MPI_Allreduce(MPI_IN_PLACE, &order, 1, MPI_INT, MPI_MAX, WORLD);
        if (order == REPORT)
            countdown = ROUNDS_BEFORE_REPORT;
        else if (countdown != 0 && --countdown == 0)
            report();
    }
    MPI_Win_free(&window);
    return MPI_Finalize();
}
