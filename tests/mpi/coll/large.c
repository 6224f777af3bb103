/* Counts and displacements past 32 bits. */
#include "model.h"

/* The displacements are far larger than the buffers, whose addresses are moved back to make up. */
TEST(wide_arrays_keep_all_their_bits) {
    const MPI_Aint far = (MPI_Aint)5 << 30;
    MPI_Count counts[MOST_RANKS];
    MPI_Aint displacements[MOST_RANKS];
    MPI_Datatype types[MOST_RANKS];
    char sent[MOST_RANKS], received[MOST_RANKS];
    void *sendbuf = (void*)((uintptr_t)sent - far), *recvbuf = (void*)((uintptr_t)received - far);
    EACH_FORM(form) {
        for (int i = 0; i < world_size; i++) {
            counts[i] = 1;
            displacements[i] = far + i;
            types[i] = MPI_CHAR;
            sent[i] = (char)(world_rank - 2 * i + form);
        }
        COLLECTIVE_AS(form, Alltoallw, alltoallw, _c, sendbuf, counts, displacements, types, recvbuf, counts,
                      displacements, types, MPI_COMM_WORLD);
        for (int i = 0; i < world_size; i++) CHECK_EQ(received[i], (char)(i - 2 * world_rank + form));
        COLLECTIVE_AS(form, Allgatherv, allgatherv, _c, sent, 1, MPI_CHAR, recvbuf, counts, displacements,
                      MPI_CHAR, MPI_COMM_WORLD);
        for (int i = 0; i < world_size; i++) CHECK_EQ(received[i], (char)(i + form));
    }
}

SLOW_TEST(bcast_of_3_gibibytes, 2) {
    const size_t bytes = (size_t)3 << 30, words = bytes / sizeof(uint64_t);
    uint64_t* data = scratch(bytes);
    if (world_rank == 1)
        for (size_t i = 0; i < words; i++) data[i] = i + 1;
    MPI_Bcast_c(data, (MPI_Count)bytes, MPI_BYTE, 1, MPI_COMM_WORLD);
    for (size_t i = 0; i < words; i++) CHECK_EQ(data[i], i + 1);
}

/* Each displacement fits an int, but in bytes the last is past 2 GiB. Only the blocks are touched. */
SLOW_TEST(alltoallv_with_displacements_past_2_gibibytes, 2) {
    enum { COUNT = 100000 };
    const int stride = (300 << 20) / (world_size - 1);
    int counts[MOST_RANKS], firsts[MOST_RANKS];
    int64_t* data = scratch(((size_t)stride * (world_size - 1) + 2 * COUNT) * sizeof *data);
    for (int rank = 0; rank < world_size; rank++) {
        counts[rank] = COUNT;
        firsts[rank] = rank * stride;
        for (int i = 0; i < COUNT; i++) data[firsts[rank] + i] = item_of(world_rank, rank, i).shift;
    }
    MPI_Alltoallv(data, counts, firsts, MPI_INT64_T, data + COUNT, counts, firsts, MPI_INT64_T,
                  MPI_COMM_WORLD);
    for (int rank = 0; rank < world_size; rank++)
        for (int i = 0; i < COUNT; i++)
            CHECK_EQ(data[COUNT + firsts[rank] + i], item_of(rank, world_rank, i).shift);
}
