/* Usage: SUITE [--slow] [--threads] [PART-OF-NAME] */
#include "harness.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TESTS = 512 };

typedef struct {
    const char* name;
    void (*body)(void);
    int fewest_ranks, slow;
} Test;

typedef union Scratch {
    union Scratch* next;
    max_align_t alignment;
} Scratch;

int world_rank, world_size;
int thread_level = MPI_THREAD_SINGLE;
static Test tests[MOST_TESTS];
static int test_count;
static const char* running = "";
static Scratch* scratches;
static uint64_t random_state;

void register_test(const char* name, void (*body)(void), int fewest_ranks, int slow) {
    if (test_count == MOST_TESTS) abort();
    tests[test_count++] = (Test){name, body, fewest_ranks, slow};
}

void fail_test(const char* file, int line, const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "FAILED %s on rank %d of %d, %s:%d: ", running, world_rank, world_size, file, line);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    MPI_Abort(MPI_COMM_WORLD, 1);
    abort();
}

int error_class(int code) {
    int result = -1;
    MPI_Error_class(code, &result);
    return result;
}

void return_errors(int on) {
    MPI_Errhandler handler = on ? MPI_ERRORS_RETURN : MPI_ERRORS_ARE_FATAL;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
}

/* A preloaded library may have memory of another kind. */
__attribute__((weak)) void* allocate_scratch(size_t bytes);
__attribute__((weak)) void free_scratch(void* start);

void* scratch(size_t bytes) {
    bytes += sizeof(Scratch);
    Scratch* block = allocate_scratch ? allocate_scratch(bytes) : calloc(1, bytes);
    CHECK(block != NULL);
    block->next = scratches;
    scratches = block;
    return block + 1;
}

uint64_t shared_random(uint64_t bound) {
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (random_state >> 24) % bound;
}

static void run(const Test* test) {
    const char* seed = getenv("TEST_SEED");
    random_state = seed ? strtoull(seed, NULL, 10) : 1;
    for (const char* letter = test->name; *letter; letter++) random_state = random_state * 131 + *letter;
    running = test->name;
    test->body();
    MPI_Barrier(MPI_COMM_WORLD);
    while (scratches) {
        Scratch* next = scratches->next;
        (free_scratch ? free_scratch : free)(scratches);
        scratches = next;
    }
}

static int by_name(const void* a, const void* b) {
    return strcmp(((const Test*)a)->name, ((const Test*)b)->name);
}

int main(int argc, char** argv) {
    int slow = 0, provided = 0;
    const char* wanted = "";
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--slow") == 0)
            slow = 1;
        else if (strcmp(argv[i], "--threads") == 0)
            thread_level = MPI_THREAD_MULTIPLE;
        else
            wanted = argv[i];
    }
    MPI_Init_thread(&argc, &argv, thread_level, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    CHECK(provided >= thread_level);
    qsort(tests, test_count, sizeof *tests, by_name);
    for (const Test* test = tests; test < tests + test_count; test++) {
        if (test->slow != slow || !strstr(test->name, wanted)) continue;
        if (world_size >= test->fewest_ranks) run(test);
        if (world_rank != 0) continue;
        printf("%s %s\n", world_size >= test->fewest_ranks ? "ok" : "skipped (too few ranks)", test->name);
        fflush(stdout);
    }
    return MPI_Finalize();
}
