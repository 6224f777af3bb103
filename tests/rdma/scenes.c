/* What the tests here run over RDMA, on tests/mpi/harness.h. Every byte that arrives is checked. */
#include <time.h>

#include "harness.h"
#include "pattern.h"

enum { MEBIBYTE = 1 << 20, REPEATS = 20 };

static void check_alltoall(size_t block, int round) {
    char *sent = scratch(block * world_size), *received = scratch(block * world_size);
    for (int rank = 0; rank < world_size; rank++)
        fill(sent + rank * block, block, (round * world_size + world_rank) * world_size + rank);
    MPI_Alltoall(sent, (int)block, MPI_BYTE, received, (int)block, MPI_BYTE, MPI_COMM_WORLD);
    for (int rank = 0; rank < world_size; rank++)
        CHECK(holds(received + rank * block, block, (round * world_size + rank) * world_size + world_rank));
}

static void check_allgather(size_t block, int round) {
    char *sent = scratch(block), *received = scratch(block * world_size);
    fill(sent, block, round * world_size + world_rank);
    MPI_Allgather(sent, (int)block, MPI_BYTE, received, (int)block, MPI_BYTE, MPI_COMM_WORLD);
    for (int rank = 0; rank < world_size; rank++)
        CHECK(holds(received + rank * block, block, round * world_size + rank));
}

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* The guest has one clock, so nobody may have left before the last rank came. */
static void check_barrier(int round) {
    if (world_rank == round % world_size) nanosleep(&(struct timespec){0, 20000000}, NULL);
    double times[2] = {seconds_now()};
    MPI_Barrier(MPI_COMM_WORLD);
    times[1] = -seconds_now();
    MPI_Allreduce(MPI_IN_PLACE, times, 2, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    CHECK(times[0] <= -times[1]);
}

TEST_WITH_RANKS(large_messages_up_to_16_mebibytes, 2) {
    const size_t sizes[] = {131073, MEBIBYTE - 1, 8 * MEBIBYTE + 1, 16 * MEBIBYTE};
    char *sent = scratch(16 * MEBIBYTE + 3), *received = scratch(16 * MEBIBYTE + 3);
    const int next = (world_rank + 1) % world_size, previous = (world_rank + world_size - 1) % world_size;
    for (int i = 0; i < 4; i++) {
        fill(sent + i, sizes[i], i * world_size + world_rank);
        MPI_Sendrecv(sent + i, (int)sizes[i], MPI_BYTE, next, 0, received + 3 - i, (int)sizes[i], MPI_BYTE,
                     previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK(holds(received + 3 - i, sizes[i], i * world_size + previous));
    }
}

TEST_WITH_RANKS(large_collectives_of_16_mebibytes, 2) {
    enum { BYTES = 16 * MEBIBYTE, WORDS = BYTES / sizeof(int64_t) };
    int64_t* data = scratch(BYTES);
    if (world_rank == 1) fill(data, BYTES, 1);
    MPI_Bcast(data, BYTES, MPI_BYTE, 1, MPI_COMM_WORLD);
    CHECK(holds(data, BYTES, 1));
    for (int64_t i = 0; i < WORDS; i++) data[i] = i + world_rank;
    MPI_Allreduce(MPI_IN_PLACE, data, WORDS, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    for (int64_t i = 0; i < WORDS; i++) CHECK_EQ(data[i], i * world_size + world_size * (world_size - 1) / 2);
    check_allgather(BYTES, 0);
    check_alltoall(BYTES, 0);
}

TEST(shortage_alltoall_of_249856_byte_blocks) {
    for (int round = 0; round < 4; round++) check_alltoall(249856, round);
}

TEST_WITH_RANKS(shortage_send_of_64_mebibytes, 2) {
    enum { BYTES = 64 * MEBIBYTE };
    if (world_rank > 1) return;
    char* data = scratch(BYTES);
    if (world_rank == 0) {
        fill(data, BYTES, 64);
        MPI_Send(data, BYTES, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(data, BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK(holds(data, BYTES, 64));
    }
}

TEST(repeated_barrier_allgather_and_alltoall) {
    const size_t blocks[] = {8, 1000, 8, 70000, 249856};
    for (int round = 0; round < REPEATS; round++) {
        check_barrier(round);
        check_allgather(blocks[round % 5], round);
        check_alltoall(blocks[round % 5], round);
    }
}
