// Rank 0 comes late to two broadcasts, and much later to the second.
#include <mpi.h>
#include <unistd.h>

static int rank, word;

static void cheap(void) {
    if (rank == 0) usleep(50000);
    MPI_Bcast(&word, 1, MPI_INT, 0, MPI_COMM_WORLD);  // at: cheap
}

static void costly(void) {
    if (rank == 0) usleep(900000);
    MPI_Bcast(&word, 1, MPI_INT, 0, MPI_COMM_WORLD);  // at: costly
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    cheap();
    costly();
    return MPI_Finalize();
}
