#include <limits.h>

#include "helpers.h"

static int topology_of(MPI_Comm comm) {
    int kind = -1;
    MPI_Topo_test(comm, &kind);
    return kind;
}

/* By trying every way: the least gap between the largest and smallest of three factors. */
static int least_gap(int product) {
    int least = INT_MAX;
    for (int a = 1; a * a * a <= product; a++)
        for (int b = a; a * b * b <= product; b++)
            if (product % (a * b) == 0 && product / (a * b) - a < least) least = product / (a * b) - a;
    return least;
}

TEST(dims_are_as_balanced_as_they_can_be) {
    for (int nodes = 1; nodes <= 3000; nodes++) {
        int dims[3] = {0};
        MPI_Dims_create(nodes, 3, dims);
        CHECK_EQ(dims[0] * dims[1] * dims[2], nodes);
        CHECK(dims[0] >= dims[1] && dims[1] >= dims[2]);
        CHECK_EQ(dims[0] - dims[2], least_gap(nodes));
    }
    int fixed[] = {0, 3, 0}, prime[100] = {0}, rich[4] = {0};
    MPI_Dims_create(216, 3, fixed);
    CHECK(fixed[0] == 9 && fixed[1] == 3 && fixed[2] == 8);
    MPI_Dims_create(INT_MAX, 100, prime);
    CHECK(prime[0] == INT_MAX && prime[1] == 1 && prime[99] == 1);
    MPI_Dims_create(210 * 210 * 210 * 210, 4, rich);
    CHECK(rich[0] == 210 && rich[3] == 210);
    MPI_Dims_create(1, 0, NULL);
}

static void check_shifts(MPI_Comm grid, const int dims[2], const int periods[2]) {
    const int own[] = {world_rank / dims[1], world_rank % dims[1]};
    for (int axis = 0; axis < 2; axis++) {
        for (int disp = -8; disp <= 8; disp++) {
            int moved[] = {own[0], own[1]}, source, dest, back, rank;
            moved[axis] += disp;
            MPI_Cart_shift(grid, axis, disp, &source, &dest);
            MPI_Cart_shift(grid, axis, -disp, &back, &source);
            CHECK_EQ(back, dest);
            if (!periods[axis] && (moved[axis] < 0 || moved[axis] >= dims[axis])) {
                CHECK_EQ(dest, MPI_PROC_NULL);
                continue;
            }
            MPI_Cart_rank(grid, moved, &rank);
            moved[axis] = (moved[axis] + 8 * dims[axis]) % dims[axis];
            CHECK_EQ(rank, moved[0] * dims[1] + moved[1]);
            CHECK_EQ(dest, rank);
        }
    }
}

TEST(grids_are_row_major_and_survive_duplication) {
    for (int rows = 1; rows <= world_size; rows++) {
        const int dims[] = {rows, world_size / rows}, periods[] = {rows % 2, (int)shared_random(2)};
        int got_dims[2], got_periods[2], coords[2], count, mapped;
        MPI_Comm original, grid;
        MPI_Cart_create(MPI_COMM_WORLD, 2, dims, periods, 1, &original);
        MPI_Cart_map(MPI_COMM_WORLD, 2, dims, periods, &mapped);
        CHECK_EQ(mapped, world_rank < dims[0] * dims[1] ? world_rank : MPI_UNDEFINED);
        CHECK_EQ(original == MPI_COMM_NULL, mapped == MPI_UNDEFINED);
        if (original == MPI_COMM_NULL) continue;
        MPI_Comm_dup(original, &grid);
        MPI_Comm_free(&original);
        CHECK_EQ(topology_of(grid), MPI_CART);
        MPI_Cartdim_get(grid, &count);
        CHECK_EQ(count, 2);
        MPI_Cart_get(grid, 2, got_dims, got_periods, coords);
        CHECK(!memcmp(got_dims, dims, sizeof dims) && !memcmp(got_periods, periods, sizeof periods));
        CHECK(coords[0] == world_rank / dims[1] && coords[1] == world_rank % dims[1]);
        MPI_Cart_coords(grid, size_of(grid) - 1, 2, coords);
        CHECK(coords[0] == dims[0] - 1 && coords[1] == dims[1] - 1);
        check_shifts(grid, dims, periods);
        MPI_Comm_free(&grid);
    }
    CHECK_EQ(topology_of(MPI_COMM_WORLD), MPI_UNDEFINED);
}

TEST_WITH_RANKS(subgrids_keep_the_chosen_axes, 2) {
    const int dims[] = {world_size / 2, 2}, periods[] = {1, 0}, column[] = {1, 0}, point[] = {0, 0};
    int *mates = ints(world_size), extent, periodic, coordinate, count;
    MPI_Comm grid, part;
    MPI_Cart_create(MPI_COMM_WORLD, 2, dims, periods, 0, &grid);
    if (grid == MPI_COMM_NULL) return;
    MPI_Cart_sub(grid, column, &part);
    for (int row = 0; row < dims[0]; row++) mates[row] = 2 * row + world_rank % 2;
    check_peers(part, dims[0], mates);
    MPI_Cart_get(part, 1, &extent, &periodic, &coordinate);
    CHECK(extent == dims[0] && periodic && coordinate == world_rank / 2);
    MPI_Comm_free(&part);
    MPI_Cart_sub(grid, point, &part);
    MPI_Cartdim_get(part, &count);
    CHECK(count == 0 && size_of(part) == 1);
    MPI_Comm_free(&part);
    MPI_Comm_free(&grid);
}

TEST(graphs_give_back_their_edges) {
    const int nodes = (world_size + 1) / 2;
    int *ends = ints(nodes), *edges = ints(nodes * nodes), *got = ints(nodes * nodes),
        *got_ends = ints(nodes);
    int count = 0, got_nodes, got_count, mapped;
    for (int node = 0; node < nodes; ends[node++] = count)
        for (int other = node - 1; other >= 0; other--) edges[count++] = other;
    MPI_Comm graph;
    MPI_Graph_create(MPI_COMM_WORLD, 0, NULL, NULL, 0, &graph);
    CHECK(graph == MPI_COMM_NULL);
    MPI_Graph_create(MPI_COMM_WORLD, nodes, ends, edges, 0, &graph);
    MPI_Graph_map(MPI_COMM_WORLD, nodes, ends, edges, &mapped);
    CHECK_EQ(mapped, world_rank < nodes ? world_rank : MPI_UNDEFINED);
    CHECK_EQ(graph == MPI_COMM_NULL, world_rank >= nodes);
    if (graph == MPI_COMM_NULL) return;
    CHECK_EQ(topology_of(graph), MPI_GRAPH);
    MPI_Graphdims_get(graph, &got_nodes, &got_count);
    CHECK(got_nodes == nodes && got_count == count);
    MPI_Graph_get(graph, nodes, count, got_ends, got);
    CHECK(!memcmp(got_ends, ends, sizeof(int) * nodes) && !memcmp(got, edges, sizeof(int) * count));
    for (int node = 0; node < nodes; node++) {
        MPI_Graph_neighbors_count(graph, node, &got_count);
        CHECK_EQ(got_count, node);
        MPI_Graph_neighbors(graph, node, nodes, got);
        for (int i = 0; i < node; i++) CHECK_EQ(got[i], node - 1 - i);
    }
    CHECK_REFUSED_ON(graph, MPI_Graph_neighbors_count(graph, nodes, &count), MPI_ERR_RANK, "rank is %d",
                     nodes);
    MPI_Comm_free(&graph);
}

TEST(adjacent_graphs_keep_the_order_given) {
    const int in[] = {(world_rank + world_size - 1) % world_size, MPI_PROC_NULL, world_rank};
    const int out[] = {world_rank, (world_rank + 1) % world_size}, weights[] = {4, 5, 4};
    for (int weighted = 0; weighted < 2; weighted++) {
        const int* given = weighted ? weights : MPI_UNWEIGHTED;
        int sources[3], in_weights[3] = {0}, destinations[] = {-1, -1}, out_weight = 0, ins, outs, flag;
        MPI_Comm graph;
        MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 3, in, given, 2, out, given, MPI_INFO_NULL, 0, &graph);
        CHECK_EQ(topology_of(graph), MPI_DIST_GRAPH);
        MPI_Dist_graph_neighbors_count(graph, &ins, &outs, &flag);
        CHECK(ins == 3 && outs == 2 && flag == weighted);
        MPI_Dist_graph_neighbors(graph, 3, sources, in_weights, 1, destinations, &out_weight);
        CHECK(!memcmp(sources, in, sizeof in) && destinations[0] == out[0] && destinations[1] == -1);
        CHECK(in_weights[1] == 5 * weighted && out_weight == 4 * weighted);
        MPI_Comm_free(&graph);
    }
}

/* An edge's weight is its number, so each end can check that it has exactly its own edges. */
TEST(distributed_graphs_take_each_edge_to_both_ends) {
    enum { MOST = 24 };
    for (int round = 0; round < 20; round++) {
        int from[MOST], to[MOST], sources[MOST], ones[MOST], destinations[MOST], numbers[MOST];
        int named = 0, ins = 0, outs = 0, got_ins, got_outs, weighted;
        for (int edge = 0; edge < round; edge++) {
            from[edge] = (int)shared_random(world_size);
            to[edge] = (int)shared_random(world_size);
            ins += to[edge] == world_rank;
            outs += from[edge] == world_rank;
            if ((int)shared_random(world_size) != world_rank) continue;
            sources[named] = from[edge];
            destinations[named] = to[edge];
            ones[named] = 1;
            numbers[named++] = edge;
        }
        MPI_Comm graph;
        MPI_Dist_graph_create(MPI_COMM_WORLD, named, sources, ones, destinations,
                              named ? numbers : MPI_WEIGHTS_EMPTY, MPI_INFO_NULL, 0, &graph);
        MPI_Dist_graph_neighbors_count(graph, &got_ins, &got_outs, &weighted);
        CHECK(got_ins == ins && got_outs == outs && weighted);
        int in_edges[MOST], out_edges[MOST], seen[MOST] = {0};
        MPI_Dist_graph_neighbors(graph, MOST, sources, in_edges, MOST, destinations, out_edges);
        for (int i = 0; i < ins; i++)
            CHECK(from[in_edges[i]] == sources[i] && to[in_edges[i]] == world_rank && !seen[in_edges[i]]++);
        for (int i = 0; i < outs; i++)
            CHECK(to[out_edges[i]] == destinations[i] && from[out_edges[i]] == world_rank);
        MPI_Comm_free(&graph);
    }
}

TEST(topology_calls_refuse_bad_input) {
    MPI_Comm made, world = MPI_COMM_WORLD;
    int zero = 0, one = 1, three = 3, minus = -1, huge[] = {INT_MAX, INT_MAX}, number;
    CHECK_REFUSED(MPI_Dims_create(7, 1, &three), MPI_ERR_DIMS, "nnodes is 7");
    CHECK_REFUSED(MPI_Dims_create(6, 1, &three), MPI_ERR_DIMS, "make 3");
    CHECK_REFUSED(MPI_Dims_create(6, 1, &minus), MPI_ERR_DIMS, "dims[0] is -1");
    CHECK_REFUSED(MPI_Dims_create(0, 1, &zero), MPI_ERR_ARG, "nnodes is 0");
    CHECK_REFUSED(MPI_Cart_create(world, -1, huge, huge, 0, &made), MPI_ERR_DIMS, "ndims is -1");
    CHECK_REFUSED(MPI_Cart_create(world, 1, &zero, &zero, 0, &made), MPI_ERR_DIMS, "dims[0] is 0");
    CHECK_REFUSED(MPI_Cart_create(world, 2, huge, huge, 0, &made), MPI_ERR_ARG, "has %d", world_size);
    CHECK_REFUSED(MPI_Cartdim_get(world, &number), MPI_ERR_TOPOLOGY, "no Cartesian topology");
    CHECK_REFUSED(MPI_Graph_create(world, 1, &one, &three, 0, &made), MPI_ERR_RANK, "edges[0] names rank 3");
    CHECK_REFUSED(MPI_Graph_create(world, 1, &minus, &zero, 0, &made), MPI_ERR_ARG, "indx[0] is -1");
    CHECK_REFUSED(MPI_Graph_map(world, 99, &one, &zero, &number), MPI_ERR_ARG, "nnodes is 99");
    CHECK_REFUSED(MPI_Dist_graph_create(world, 1, &zero, &one, huge, &one, MPI_INFO_NULL, 0, &made),
                  MPI_ERR_RANK, "destinations[0]");
    CHECK_REFUSED(MPI_Dist_graph_create(world, 1, &zero, &one, &zero, &minus, MPI_INFO_NULL, 0, &made),
                  MPI_ERR_ARG, "weights[0] is -1");
    CHECK_REFUSED(MPI_Dist_graph_create_adjacent(world, 1, &zero, &one, 1, &zero, MPI_UNWEIGHTED,
                                                 MPI_INFO_NULL, 0, &made),
                  MPI_ERR_ARG, "only one of");
    MPI_Comm line;
    MPI_Cart_create(world, 1, &world_size, &zero, 0, &line);
    CHECK_REFUSED_ON(line, MPI_Cart_rank(line, &minus, &number), MPI_ERR_ARG, "coords[0] is -1");
    CHECK_REFUSED_ON(line, MPI_Cart_coords(line, 99, 1, &number), MPI_ERR_RANK, "rank is 99");
    CHECK_REFUSED_ON(line, MPI_Cart_coords(line, 0, 0, &number), MPI_ERR_ARG, "maxdims is 0");
    CHECK_REFUSED_ON(line, MPI_Cart_shift(line, 1, 1, &number, &number), MPI_ERR_DIMS, "direction is 1");
    CHECK_REFUSED_ON(line, MPI_Graphdims_get(line, &number, &number), MPI_ERR_TOPOLOGY, "no graph topology");
    MPI_Comm_free(&line);
}
