/* For another MPI's header, which may lack the procedures. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>

int MPIX_Comm_revoke(MPI_Comm comm) __attribute__((weak));
int MPIX_Comm_shrink(MPI_Comm comm, MPI_Comm* newcomm) __attribute__((weak));

int main(void) {
    int rank = 0, size = 0, classes[3];
    MPI_Request request;
    MPI_Comm shrunk;
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1) raise(SIGKILL);
    MPI_Error_class(MPI_Barrier(MPI_COMM_WORLD), &classes[0]);
    MPI_Irecv(&rank, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request);
    MPI_Error_class(MPI_Wait(&request, MPI_STATUS_IGNORE), &classes[1]);
    MPIX_Comm_revoke(MPI_COMM_WORLD);
    MPI_Error_class(MPI_Wait(&request, MPI_STATUS_IGNORE), &classes[2]);
    MPIX_Comm_shrink(MPI_COMM_WORLD, &shrunk);
    MPI_Comm_size(shrunk, &size);
    printf("%d %d %d, %d left\n", classes[0], classes[1], classes[2], size);
    return MPI_Finalize();
}
