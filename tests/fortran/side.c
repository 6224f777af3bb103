// The C half of the Fortran test programs.
#include <mpi.h>
#include <stdio.h>
#include <string.h>

void c_duplicate_(const MPI_Fint* comm, MPI_Fint* copy) {
    MPI_Comm made;
    MPI_Comm_dup(MPI_Comm_f2c(*comm), &made);
    *copy = MPI_Comm_c2f(made);
}

void c_count_of_(MPI_Fint* status, MPI_Fint* count) {
    MPI_Status own;
    MPI_Status_f2c(status, &own);
    MPI_Get_count(&own, MPI_INTEGER, count);
}

void c_read_attribute_(const MPI_Fint* comm, const MPI_Fint* keyval, MPI_Aint* value) {
    MPI_Aint* pointer = NULL;
    int found = 0;
    MPI_Comm_get_attr(MPI_Comm_f2c(*comm), *keyval, &pointer, &found);
    *value = found ? *pointer : -1;
}

void c_set_attribute_(const MPI_Fint* comm, const MPI_Fint* keyval, MPI_Aint* address) {
    static int target;
    MPI_Comm_set_attr(MPI_Comm_f2c(*comm), *keyval, &target);
    *address = (MPI_Aint)&target;
}

// Says whose library ran the program, and with how many ranks.
void c_report_(void) {
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length, rank, size;
    MPI_Get_library_version(version, &length);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (rank == 0) printf("%.*s %d\n", (int)strcspn(version, " "), version, size);
}
