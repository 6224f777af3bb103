// A tool that wraps MPI_Barrier in C, and with -DFORTRAN in Fortran too.
#include <mpi.h>
#include <stdio.h>

int MPI_Barrier(MPI_Comm comm) {
    puts("C");
    return PMPI_Barrier(comm);
}

#ifdef FORTRAN
void pmpi_barrier_(MPI_Fint* comm, MPI_Fint* error);

void mpi_barrier_(MPI_Fint* comm, MPI_Fint* error) {
    puts("Fortran");
    pmpi_barrier_(comm, error);
}
#endif
