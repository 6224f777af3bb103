/* Usage: halo_on_grid cart|graph|edges|adjacent 0|1. It makes a 3-D grid in that way, with or without leave
 * to reorder, and sends a block along each edge. It fails unless each block comes from the right node. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define REQUIRE(condition) ((condition) ? (void)0 : (void)MPI_Abort(WORLD, __LINE__))

enum { AXES = 3, MOST_RANKS = 64, BLOCK = 65536 };
static int dims[AXES], sent[BLOCK], received[2 * AXES][BLOCK];

static int neighbours_of(int node, int* neighbours) {
    int count = 0;
    for (int axis = 0, stride = dims[1] * dims[2]; axis < AXES; stride /= ++axis < AXES ? dims[axis] : 1) {
        if (node / stride % dims[axis] > 0) neighbours[count++] = node - stride;
        if (node / stride % dims[axis] < dims[axis] - 1) neighbours[count++] = node + stride;
    }
    return count;
}

static MPI_Comm make_grid(const char* way, int reorder, int rank, int size) {
    static int ends[MOST_RANKS], edges[2 * AXES * MOST_RANKS];
    const int periods[AXES] = {0};
    int own[2 * AXES];
    const int degree = neighbours_of(rank, own);
    for (int node = 0, end = 0; node < size; node++) ends[node] = end += neighbours_of(node, &edges[end]);
    MPI_Comm grid = MPI_COMM_NULL;
    if (strcmp(way, "cart") == 0) MPI_Cart_create(WORLD, AXES, dims, periods, reorder, &grid);
    if (strcmp(way, "graph") == 0) MPI_Graph_create(WORLD, size, ends, edges, reorder, &grid);
    if (strcmp(way, "edges") == 0)
        MPI_Dist_graph_create(WORLD, 1, &rank, &degree, own, MPI_UNWEIGHTED, MPI_INFO_NULL, reorder, &grid);
    if (strcmp(way, "adjacent") == 0)
        MPI_Dist_graph_create_adjacent(WORLD, degree, own, MPI_UNWEIGHTED, degree, own, MPI_UNWEIGHTED,
                                       MPI_INFO_NULL, reorder, &grid);
    int node = 0, mapped = rank;
    MPI_Comm_rank(grid, &node);
    if (reorder && strcmp(way, "cart") == 0) MPI_Cart_map(WORLD, AXES, dims, periods, &mapped);
    if (reorder && strcmp(way, "graph") == 0) MPI_Graph_map(WORLD, size, ends, edges, &mapped);
    REQUIRE(node == mapped || (reorder && (way[0] == 'e' || way[0] == 'a')));
    return grid;
}

int main(int argc, char** argv) {
    int rank = 0, size = 0, node = 0, expected[2 * AXES];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    REQUIRE(argc == 3 && size <= MOST_RANKS);
    MPI_Dims_create(size, AXES, dims);
    MPI_Comm grid = make_grid(argv[1], atoi(argv[2]), rank, size);
    MPI_Comm_rank(grid, &node);

    sent[BLOCK - 1] = node + 1;
    MPI_Neighbor_allgather(sent, BLOCK, MPI_INT, received, BLOCK, MPI_INT, grid);
    const int degree = neighbours_of(node, expected);
    int arrived = 0;
    for (int place = 0; place < 2 * AXES; place++) {
        const int source = received[place][BLOCK - 1] - 1;
        if (source < 0) continue;
        /* Only MPI_Dist_graph_create may list a node's edges in any order. */
        int known = 0;
        for (int edge = 0; edge < degree; edge++)
            known |= expected[edge] == source && (edge == arrived || strcmp(argv[1], "edges") == 0);
        REQUIRE(known);
        arrived++;
    }
    REQUIRE(arrived == degree);
    return MPI_Finalize();
}
