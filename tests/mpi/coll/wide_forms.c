/* The _c form of every collective, on small data. large.c has the counts that need them. */
#include "model.h"

#define WIDE(Name, name, ...) CHECK_EQ(COLLECTIVE_AS(form, Name, name, _c, __VA_ARGS__), MPI_SUCCESS)

/* Blocks are one int. The varied calls take them in the opposite order. */
typedef struct {
    int sent[MOST_RANKS], received[MOST_RANKS];
    MPI_Count ones[MOST_RANKS];
    MPI_Aint forwards[MOST_RANKS], backwards[MOST_RANKS];
} Blocks;

static int label(int rank, int block) { return 100 * (rank + 1) + block; }

static Blocks* blocks_for(int peers) {
    Blocks* b = scratch(sizeof *b);
    for (int i = 0; i < peers; i++) {
        b->sent[i] = label(world_rank, i);
        b->ones[i] = 1;
        b->forwards[i] = i;
        b->backwards[i] = peers - 1 - i;
    }
    return b;
}

static void expect(int* received, int value) {
    CHECK_EQ(*received, value);
    *received = 0;
}

static void expect_from_all(Blocks* b, const MPI_Aint* places, int block) {
    for (int i = 0; i < world_size; i++) expect(&b->received[places[i]], label(i, block));
}

static int sum_of(int ranks, int block) { return 50 * ranks * (ranks + 1) + ranks * block; }

TEST(wide_forms_move_blocks) {
    Blocks* b = blocks_for(world_size);
    MPI_Comm comm = MPI_COMM_WORLD;
    const int root = world_size - 1;
    EACH_FORM(form) {
        b->received[0] = b->sent[0];
        WIDE(Bcast, bcast, b->received, 1, MPI_INT, root, comm);
        expect(b->received, label(root, 0));
        WIDE(Gather, gather, b->sent, 1, MPI_INT, b->received, 1, MPI_INT, root, comm);
        if (world_rank == root) expect_from_all(b, b->forwards, 0);
        WIDE(Gatherv, gatherv, b->sent, 1, MPI_INT, b->received, b->ones, b->backwards, MPI_INT, root, comm);
        if (world_rank == root) expect_from_all(b, b->backwards, 0);
        WIDE(Allgather, allgather, b->sent, 1, MPI_INT, b->received, 1, MPI_INT, comm);
        expect_from_all(b, b->forwards, 0);
        WIDE(Scatter, scatter, b->sent, 1, MPI_INT, b->received, 1, MPI_INT, root, comm);
        expect(b->received, label(root, world_rank));
        WIDE(Scatterv, scatterv, b->sent, b->ones, b->backwards, MPI_INT, b->received, 1, MPI_INT, root,
             comm);
        expect(b->received, label(root, root - world_rank));
        WIDE(Alltoall, alltoall, b->sent, 1, MPI_INT, b->received, 1, MPI_INT, comm);
        expect_from_all(b, b->forwards, world_rank);
        WIDE(Alltoallv, alltoallv, b->sent, b->ones, b->forwards, MPI_INT, b->received, b->ones, b->backwards,
             MPI_INT, comm);
        expect_from_all(b, b->backwards, world_rank);
    }
}

TEST(wide_forms_reduce) {
    Blocks* b = blocks_for(world_size);
    MPI_Comm comm = MPI_COMM_WORLD;
    EACH_FORM(form) {
        WIDE(Reduce, reduce, b->sent, b->received, 1, MPI_INT, MPI_SUM, 0, comm);
        if (world_rank == 0) expect(b->received, sum_of(world_size, 0));
        WIDE(Allreduce, allreduce, b->sent, b->received, 1, MPI_INT, MPI_SUM, comm);
        expect(b->received, sum_of(world_size, 0));
        WIDE(Exscan, exscan, b->sent, b->received, 1, MPI_INT, MPI_SUM, comm);
        if (world_rank > 0) expect(b->received, sum_of(world_rank, 0));
        WIDE(Scan, scan, b->sent, b->received, 1, MPI_INT, MPI_SUM, comm);
        expect(b->received, sum_of(world_rank + 1, 0));
        WIDE(Reduce_scatter, reduce_scatter, b->sent, b->received, b->ones, MPI_INT, MPI_SUM, comm);
        expect(b->received, sum_of(world_size, world_rank));
        WIDE(Reduce_scatter_block, reduce_scatter_block, b->sent, b->received, 1, MPI_INT, MPI_SUM, comm);
        expect(b->received, sum_of(world_size, world_rank));
    }
    b->received[0] = 5;
    MPI_Reduce_local_c(b->sent, b->received, 1, MPI_INT, MPI_SUM);
    expect(b->received, b->sent[0] + 5);
}

static void expect_on_ring(Blocks* b, const MPI_Aint* places, int personal) {
    expect(&b->received[places[0]], label((world_rank + world_size - 1) % world_size, personal));
    expect(&b->received[places[1]], label((world_rank + 1) % world_size, 0));
}

TEST(wide_forms_reach_neighbours) {
    Blocks* b = blocks_for(2);
    const MPI_Aint sent_at[] = {0, sizeof(int)}, received_at[] = {sizeof(int), 0};
    const MPI_Datatype types[] = {MPI_INT, MPI_INT};
    MPI_Comm ring;
    MPI_Cart_create(MPI_COMM_WORLD, 1, &world_size, (int[]){1}, 0, &ring);
    EACH_FORM(form) {
        WIDE(Neighbor_allgather, neighbor_allgather, b->sent, 1, MPI_INT, b->received, 1, MPI_INT, ring);
        expect_on_ring(b, b->forwards, 0);
        WIDE(Neighbor_allgatherv, neighbor_allgatherv, b->sent, 1, MPI_INT, b->received, b->ones,
             b->backwards, MPI_INT, ring);
        expect_on_ring(b, b->backwards, 0);
        WIDE(Neighbor_alltoall, neighbor_alltoall, b->sent, 1, MPI_INT, b->received, 1, MPI_INT, ring);
        expect_on_ring(b, b->forwards, 1);
        WIDE(Neighbor_alltoallv, neighbor_alltoallv, b->sent, b->ones, b->forwards, MPI_INT, b->received,
             b->ones, b->backwards, MPI_INT, ring);
        expect_on_ring(b, b->backwards, 1);
        WIDE(Neighbor_alltoallw, neighbor_alltoallw, b->sent, b->ones, sent_at, types, b->received, b->ones,
             received_at, types, ring);
        expect_on_ring(b, b->backwards, 1);
    }
    MPI_Comm_free(&ring);
}
