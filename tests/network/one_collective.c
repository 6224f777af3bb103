/* Repeats one collective, so that its traffic can be counted. Usage: one_collective NAME FORM [REPEATS] */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD

enum { count = 256, most_ranks = 16 };

#define START(Name, name, ...)                         \
    (blocking      ? MPI_##Name(__VA_ARGS__)           \
     : nonblocking ? MPI_I##name(__VA_ARGS__, request) \
                   : MPI_##Name##_init(__VA_ARGS__, MPI_INFO_NULL, request))

static double mine[count], result[most_ranks * count];
static int blocking, nonblocking;

static int start(const char* name, MPI_Request* request) {
    if (!strcmp(name, "barrier")) return START(Barrier, barrier, WORLD);
    if (!strcmp(name, "bcast")) return START(Bcast, bcast, mine, count, MPI_DOUBLE, 1, WORLD);
    if (!strcmp(name, "allgather"))
        return START(Allgather, allgather, mine, count, MPI_DOUBLE, result, count, MPI_DOUBLE, WORLD);
    if (!strcmp(name, "reduce"))
        return START(Reduce, reduce, mine, result, count, MPI_DOUBLE, MPI_SUM, 0, WORLD);
    if (!strcmp(name, "allreduce"))
        return START(Allreduce, allreduce, mine, result, count, MPI_DOUBLE, MPI_SUM, WORLD);
    return MPI_Abort(WORLD, 2);
}

int main(int argc, char** argv) {
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_size(WORLD, &size);
    if (argc < 3 || size > most_ranks) return MPI_Abort(WORLD, 2);
    blocking = !strcmp(argv[2], "blocking");
    nonblocking = !strcmp(argv[2], "nonblocking");
    const int repeats = argc > 3 ? atoi(argv[3]) : 200;
    for (int i = 0; i < repeats; i++) {
        MPI_Request request = MPI_REQUEST_NULL;
        start(argv[1], &request);
        if (!blocking && !nonblocking) MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
    }
    MPI_Finalize();
    return 0;
}
