// One round of MPI, for host.c to load or for a `main` to call.
#include <mpi.h>
#include <stdio.h>
#include <string.h>

void work(void) {
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    int rank = 0;
    int size = 0;
    int sum = 0;
    MPI_Init(NULL, NULL);
    MPI_Get_library_version(version, &length);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("rank %d of %d, sum %d%s\n", rank, size, sum, strstr(version, "Hawser") ? "" : " on another MPI");
    MPI_Finalize();
}
