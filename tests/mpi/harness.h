/* A suite is the TESTs of one folder. Every rank runs each of them, in order of name. */
#ifndef HAWSER_TESTS_HARNESS_H
#define HAWSER_TESTS_HARNESS_H

#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

extern int world_rank, world_size;
extern int thread_level; /* What main() asks for. A suite's constructor may raise it. */

void register_test(const char* name, void (*body)(void), int fewest_ranks, int slow);
_Noreturn void fail_test(const char* file, int line, const char* format, ...)
    __attribute__((format(printf, 3, 4)));
int error_class(int code);

/* Zeroed memory that is freed when the test ends. Not for use from several threads. */
void* scratch(size_t bytes);

/* The same sequence on every rank, restarted for each test from TEST_SEED and the test's name. */
uint64_t shared_random(uint64_t bound);

#define DEFINE_TEST(name, fewest_ranks, slow)                        \
    static void name(void);                                          \
    __attribute__((constructor)) static void register_##name(void) { \
        register_test(#name, name, fewest_ranks, slow);              \
    }                                                                \
    static void name(void)

/* A test that needs more ranks than the job has is skipped aloud. Slow ones run with --slow. */
#define TEST(name) DEFINE_TEST(name, 1, 0)
#define TEST_WITH_RANKS(name, fewest_ranks) DEFINE_TEST(name, fewest_ranks, 0)
#define SLOW_TEST(name, fewest_ranks) DEFINE_TEST(name, fewest_ranks, 1)

#define CHECK(condition)                                                   \
    do {                                                                   \
        if (!(condition)) fail_test(__FILE__, __LINE__, "%s", #condition); \
    } while (0)

#define CHECK_EQ(actual, expected)                                                              \
    do {                                                                                        \
        long long actual_ = (long long)(actual), expected_ = (long long)(expected);             \
        if (actual_ != expected_)                                                               \
            fail_test(__FILE__, __LINE__, "%s is %lld, not %lld", #actual, actual_, expected_); \
    } while (0)

/* Errors are fatal except during this call on the world and self communicators. */
void return_errors(int on);
#define CHECK_RAISES(call, expected_class)           \
    do {                                             \
        return_errors(1);                            \
        CHECK_EQ(error_class(call), expected_class); \
        return_errors(0);                            \
    } while (0)

#endif
