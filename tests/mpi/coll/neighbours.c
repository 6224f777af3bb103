#include "model.h"

enum { MOST_EDGES = 8, NOTHING = -1 };

typedef struct {
    int in;
    int sources[MOST_EDGES];
    int blocks[MOST_EDGES]; /* Which of its source's blocks each edge brings. */
} Edges;

static int label(int rank, int block) { return 100 * rank + block; }

/* Block i is at `firsts[i]`. What was sent to all neighbours alike is its sender's block 0. */
static void check_received(int* received, const Edges* edges, const int* firsts, int alike) {
    for (int i = 0; i < edges->in; i++) {
        int source = edges->sources[i];
        CHECK_EQ(received[firsts[i]],
                 source == MPI_PROC_NULL ? NOTHING : label(source, alike ? 0 : edges->blocks[i]));
        received[firsts[i]] = NOTHING;
    }
    for (int i = 0; i < 2 * MOST_EDGES; i++) CHECK_EQ(received[i], NOTHING);
}

static void check_every_exchange(MPI_Comm comm, const Edges* edges) {
    int sent[MOST_EDGES], received[2 * MOST_EDGES], ones[MOST_EDGES], in_order[MOST_EDGES],
        spread[MOST_EDGES];
    MPI_Aint sent_at[MOST_EDGES], received_at[MOST_EDGES];
    MPI_Datatype types[MOST_EDGES];
    for (int i = 0; i < MOST_EDGES; i++) {
        sent[i] = label(world_rank, i);
        received[2 * i] = received[2 * i + 1] = NOTHING;
        ones[i] = 1;
        in_order[i] = i;
        spread[i] = 2 * (MOST_EDGES - 1 - i);
        types[i] = MPI_INT;
        MPI_Get_address(&sent[i], &sent_at[i]);
        MPI_Get_address(&received[spread[i]], &received_at[i]);
    }
    EACH_FORM(form) {
        COLLECTIVE(form, Neighbor_allgather, neighbor_allgather, sent, 1, MPI_INT, received, 1, MPI_INT,
                   comm);
        check_received(received, edges, in_order, 1);
        COLLECTIVE(form, Neighbor_allgatherv, neighbor_allgatherv, sent, 1, MPI_INT, received, ones, spread,
                   MPI_INT, comm);
        check_received(received, edges, spread, 1);
        COLLECTIVE(form, Neighbor_alltoall, neighbor_alltoall, sent, 1, MPI_INT, received, 1, MPI_INT, comm);
        check_received(received, edges, in_order, 0);
        COLLECTIVE(form, Neighbor_alltoallv, neighbor_alltoallv, sent, ones, in_order, MPI_INT, received,
                   ones, spread, MPI_INT, comm);
        check_received(received, edges, spread, 0);
        COLLECTIVE(form, Neighbor_alltoallw, neighbor_alltoallw, MPI_BOTTOM, ones, sent_at, types, MPI_BOTTOM,
                   ones, received_at, types, comm);
        check_received(received, edges, spread, 0);
    }
    MPI_Comm_free(&comm);
}

TEST(neighbours_on_grids_with_short_and_open_axes) {
    int second = world_size % 2 == 0 ? 2 : 1, extents[] = {1, second, world_size / second};
    for (int wraps = 0; wraps < 8; wraps++) {
        MPI_Comm grid;
        Edges edges = {.in = 6};
        MPI_Cart_create(MPI_COMM_WORLD, 3, extents, (int[]){wraps & 1, wraps >> 1 & 1, wraps >> 2}, 0, &grid);
        for (int axis = 0; axis < 3; axis++)
            MPI_Cart_shift(grid, axis, 1, &edges.sources[2 * axis], &edges.sources[2 * axis + 1]);
        for (int i = 0; i < edges.in; i++) edges.blocks[i] = i ^ 1;
        check_every_exchange(grid, &edges);
    }
}

TEST(neighbours_that_repeat_match_in_order) {
    int next = (world_rank + 1) % world_size, previous = (world_rank + world_size - 1) % world_size;
    Edges edges = {4, {previous, world_rank, previous, previous}, {0, 1, 2, 3}};
    MPI_Comm graph;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 4, edges.sources, MPI_UNWEIGHTED, 4,
                                   (int[]){next, world_rank, next, next}, MPI_UNWEIGHTED, MPI_INFO_NULL, 0,
                                   &graph);
    check_every_exchange(graph, &edges);
}

TEST_WITH_RANKS(neighbours_along_one_directed_edge, 2) {
    Edges edges = {world_rank == 1, {0}, {0}};
    MPI_Comm graph;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, edges.in, edges.sources, MPI_UNWEIGHTED, world_rank == 0,
                                   (int[]){1}, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &graph);
    check_every_exchange(graph, &edges);
}
