/* Heat spreading through a square plate whose edges are held at zero.
 *
 * The plate is cut into a grid of tiles, one for each rank, which swap their edges every step.
 * It starts as a single sine wave, which the scheme shrinks by a known factor each step, so every
 * point has an exact answer to check.
 */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { POINTS = 256, STEPS = 2000 };
static const double diffusion = 0.2; /* Stable up to 0.25. */

typedef struct {
    MPI_Comm grid;
    int first[2], size[2]; /* Rows, then columns, without the halo. */
    int before[2], after[2];
    MPI_Datatype edge[2];
} Tile;

static double wave_number(void) { return acos(-1.0) / (POINTS + 1); }

static double initial(const Tile* tile, int row, int column) {
    return sin(wave_number() * (tile->first[0] + row)) * sin(wave_number() * (tile->first[1] + column));
}

static int at(const Tile* tile, int row, int column) { return row * (tile->size[1] + 2) + column; }

static Tile make_tile(int ranks) {
    Tile tile;
    int shape[2] = {0, 0}, periodic[2] = {0, 0}, place[2];
    MPI_Dims_create(ranks, 2, shape);
    MPI_Cart_create(MPI_COMM_WORLD, 2, shape, periodic, 0, &tile.grid);
    MPI_Cart_get(tile.grid, 2, shape, periodic, place);
    for (int axis = 0; axis < 2; axis++) {
        tile.first[axis] = POINTS * place[axis] / shape[axis];
        tile.size[axis] = POINTS * (place[axis] + 1) / shape[axis] - tile.first[axis];
        MPI_Cart_shift(tile.grid, axis, 1, &tile.before[axis], &tile.after[axis]);
    }
    MPI_Type_contiguous(tile.size[1], MPI_DOUBLE, &tile.edge[0]);
    MPI_Type_vector(tile.size[0], 1, tile.size[1] + 2, MPI_DOUBLE, &tile.edge[1]);
    for (int axis = 0; axis < 2; axis++) MPI_Type_commit(&tile.edge[axis]);
    return tile;
}

static void swap_halos(const Tile* tile, double* heat) {
    MPI_Request requests[8], *next = requests;
    for (int axis = 0; axis < 2; axis++) {
        const int stride = axis == 0 ? at(tile, 1, 0) : 1;
        double* low = heat + at(tile, 1, 1);
        double* high = low + (tile->size[axis] - 1) * stride;
        MPI_Irecv(low - stride, 1, tile->edge[axis], tile->before[axis], 0, tile->grid, next++);
        MPI_Irecv(high + stride, 1, tile->edge[axis], tile->after[axis], 0, tile->grid, next++);
        MPI_Isend(low, 1, tile->edge[axis], tile->before[axis], 0, tile->grid, next++);
        MPI_Isend(high, 1, tile->edge[axis], tile->after[axis], 0, tile->grid, next++);
    }
    MPI_Waitall(8, requests, MPI_STATUSES_IGNORE);
}

static void diffuse(const Tile* tile, const double* heat, double* later) {
    const int down = at(tile, 1, 0);
    for (int row = 1; row <= tile->size[0]; row++)
        for (int i = at(tile, row, 1); i <= at(tile, row, tile->size[1]); i++)
            later[i] = heat[i] + diffusion * (heat[i - 1] + heat[i + 1] + heat[i - down] + heat[i + down] -
                                              4 * heat[i]);
}

static double largest_error(const Tile* tile, const double* heat) {
    const double decay = pow(1 - 4 * diffusion * (1 - cos(wave_number())), STEPS);
    double error = 0;
    for (int row = 1; row <= tile->size[0]; row++)
        for (int column = 1; column <= tile->size[1]; column++)
            error = fmax(error, fabs(heat[at(tile, row, column)] - decay * initial(tile, row, column)));
    MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, tile->grid);
    return error;
}

int main(int argc, char** argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    Tile tile = make_tile(ranks);

    const size_t cells = at(&tile, tile.size[0] + 2, 0);
    double* planes = calloc(2 * cells, sizeof *planes);
    if (!planes) return MPI_Abort(MPI_COMM_WORLD, 2);
    for (int row = 1; row <= tile.size[0]; row++)
        for (int column = 1; column <= tile.size[1]; column++)
            planes[at(&tile, row, column)] = initial(&tile, row, column);

    for (int step = 0; step < STEPS; step++) {
        double* heat = planes + step % 2 * cells;
        swap_halos(&tile, heat);
        diffuse(&tile, heat, planes + (step + 1) % 2 * cells);
    }

    const double error = largest_error(&tile, planes + STEPS % 2 * cells);
    const int right = error < 1e-11;
    if (rank == 0)
        printf("heat: %d x %d points, %d steps on %d ranks; largest error %.1e: %s\n", POINTS, POINTS, STEPS,
               ranks, error, right ? "correct" : "WRONG");

    free(planes);
    for (int axis = 0; axis < 2; axis++) MPI_Type_free(&tile.edge[axis]);
    MPI_Comm_free(&tile.grid);
    MPI_Finalize();
    return right ? 0 : 1;
}
