/* Prints the eager limit that this rank runs with. */
#include <mpi.h>
#include <stdio.h>

int main(void) {
    int provided = 0, index = 0, count = 0, limit = 0;
    MPI_T_cvar_handle handle;
    MPI_Init(NULL, NULL);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    MPI_T_cvar_get_index("eager_limit", &index);
    MPI_T_cvar_handle_alloc(index, NULL, &handle, &count);
    MPI_T_cvar_read(handle, &limit);
    printf("%d\n", limit);
    MPI_T_cvar_handle_free(&handle);
    MPI_T_finalize();
    return MPI_Finalize();
}
