/* Heat spreading along a rod, on ranks that may die.
 *
 *     mpirun --with-ft -n 4 resilient_heat [RANK STEP]...
 *
 * Each RANK kills itself at its STEP; without arguments the last one does, half way. Every so often
 * all ranks take a copy of the whole rod. After a death the survivors share it out again and repeat
 * the steps since. The rod starts as a sine wave, so every point has an exact answer to check.
 */
#include <math.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum { POINTS = 500, STEPS = 1000, STEPS_PER_COPY = 100 };
static const double diffusion = 0.4; /* Stable up to 0.5. */

/* Points 0 and POINTS + 1 are the ends, held at zero. */
typedef struct {
    int step;
    double heat[POINTS + 2];
} Rod;

static int fatal_step = -1;

static double wave_number(void) { return 9 * acos(-1.0) / (POINTS + 1); }

static int first_point(int rank, int ranks) { return 1 + POINTS * rank / ranks; }

static int take_step(MPI_Comm comm, int rank, int ranks, Rod* rod) {
    const int first = first_point(rank, ranks), end = first_point(rank + 1, ranks);
    const int left = rank > 0 ? rank - 1 : MPI_PROC_NULL, right = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
    double* heat = rod->heat;
    if (rod->step == fatal_step) raise(SIGKILL);
    int error = MPI_Sendrecv(&heat[first], 1, MPI_DOUBLE, left, 0, &heat[end], 1, MPI_DOUBLE, right, 0, comm,
                             MPI_STATUS_IGNORE);
    if (!error)
        error = MPI_Sendrecv(&heat[end - 1], 1, MPI_DOUBLE, right, 0, &heat[first - 1], 1, MPI_DOUBLE, left,
                             0, comm, MPI_STATUS_IGNORE);
    double before = heat[first - 1];
    for (int point = first; point < end; point++) {
        const double here = heat[point];
        heat[point] += diffusion * (before - 2 * here + heat[point + 1]);
        before = here;
    }
    rod->step++;
    return error;
}

/* Takes the steps up to the next copy, and gives every rank the whole rod. */
static int advance(MPI_Comm comm, Rod* rod) {
    int rank, ranks, error = MPI_SUCCESS, counts[POINTS], starts[POINTS];
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    for (int step = 0; step < STEPS_PER_COPY && !error; step++) error = take_step(comm, rank, ranks, rod);
    for (int each = 0; each < ranks; each++) {
        starts[each] = first_point(each, ranks);
        counts[each] = first_point(each + 1, ranks) - starts[each];
    }
    return error ? error
                 : MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DOUBLE, rod->heat, counts, starts, MPI_DOUBLE, comm);
}

static void solve(MPI_Comm* comm, Rod* saved) {
    while (saved->step < STEPS) {
        Rod rod = *saved;
        int fine = advance(*comm, &rod) == MPI_SUCCESS;
        /* Only some ranks see an error. Revoking stops the others from waiting for those. */
        if (!fine) MPIX_Comm_revoke(*comm);
        if (MPIX_Comm_agree(*comm, &fine) == MPI_SUCCESS && fine) {
            *saved = rod;
            continue;
        }
        MPI_Comm survivors;
        MPIX_Comm_shrink(*comm, &survivors);
        if (*comm != MPI_COMM_WORLD) MPI_Comm_free(comm);
        *comm = survivors;
    }
}

int main(int argc, char** argv) {
    int rank, started, left;
    MPI_Comm comm = MPI_COMM_WORLD;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &started);
    if (started > POINTS) MPI_Abort(comm, 2);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    if (argc == 1 && rank > 0 && rank == started - 1) fatal_step = STEPS / 2 + 17;
    for (int word = 1; word + 1 < argc; word += 2)
        if (atoi(argv[word]) == rank) fatal_step = atoi(argv[word + 1]);

    Rod rod = {0};
    for (int point = 1; point <= POINTS; point++) rod.heat[point] = sin(wave_number() * point);
    solve(&comm, &rod);

    const double decay = pow(1 - 2 * diffusion * (1 - cos(wave_number())), STEPS);
    double error = 0;
    for (int point = 1; point <= POINTS; point++)
        error = fmax(error, fabs(rod.heat[point] - decay * sin(wave_number() * point)));
    const int correct = error < 1e-10;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &left);
    if (rank == 0)
        printf("%d steps, begun on %d ranks and finished on %d; largest error %.1e: %s\n", STEPS, started,
               left, error, correct ? "correct" : "WRONG");
    MPI_Finalize();
    return !correct;
}
