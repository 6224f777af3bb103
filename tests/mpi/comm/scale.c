#include <malloc.h>

#include "helpers.h"

static long long bytes_in_use(void) {
    const struct mallinfo2 heap = mallinfo2();
    return (long long)heap.uordblks + (long long)heap.hblkhd;
}

static void keep_many_alive(int count) {
    MPI_Comm* copies = scratch(sizeof(MPI_Comm) * count);
    MPI_Request* sends = scratch(sizeof(MPI_Request) * count);
    int* numbers = ints(count);
    for (int i = 0; i < count; i++) {
        numbers[i] = i;
        MPI_Comm_dup(MPI_COMM_WORLD, &copies[i]);
        MPI_Isend(&numbers[i], 1, MPI_INT, (world_rank + 1) % world_size, 0, copies[i], &sends[i]);
    }
    for (int i = count - 1, heard; i >= 0; i--) {
        MPI_Recv(&heard, 1, MPI_INT, MPI_ANY_SOURCE, 0, copies[i], MPI_STATUS_IGNORE);
        CHECK_EQ(heard, i);
        MPI_Comm_free(&copies[i]);
    }
    MPI_Waitall(count, sends, MPI_STATUSES_IGNORE);
}

static void make_and_free(MPI_Comm parent, int count) {
    for (int i = 0; i < count; i++) {
        MPI_Comm made;
        if (i % 2)
            MPI_Comm_dup(parent, &made);
        else
            MPI_Comm_split(parent, 0, 0, &made);
        MPI_Comm_free(&made);
    }
}

/* The least leak, of one allocation each, would be 32 bytes a communicator. */
static void check_flat_memory(MPI_Comm parent, int count) {
    make_and_free(parent, 1000);
    const long long before = bytes_in_use();
    make_and_free(parent, count);
    CHECK(bytes_in_use() - before < 4LL * count);
}

TEST(five_thousand_communicators_live_at_once) { keep_many_alive(5000); }
TEST(freed_communicators_leave_no_memory_behind) { check_flat_memory(MPI_COMM_SELF, 20000); }
SLOW_TEST(a_million_communicators_come_and_go, 1) { check_flat_memory(MPI_COMM_WORLD, 1000000); }
