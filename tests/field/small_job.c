/* A little of everything, checked. It allocates nothing itself, and prints "ok" from rank 0. */
#include <mpi.h>
#include <string.h>
#include <unistd.h>

enum { WORDS = 100000 };
static int out[WORDS], in[WORDS];

int main(int argc, char** argv) {
    int rank, size, right = 1;
    MPI_Comm copy;
    MPI_Datatype evens;
    MPI_Win window;
    MPI_Init(&argc, &argv);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Comm_rank(copy, &rank);
    MPI_Comm_size(copy, &size);
    const int next = (rank + 1) % size;
    for (int i = 0; i < WORDS; i++) out[i] = i;

    for (int words = 1; words <= WORDS; words *= 10) {
        MPI_Request send;
        MPI_Isend(out, words, MPI_INT, next, 0, copy, &send);
        MPI_Barrier(copy); /* So that the message is unexpected. */
        MPI_Recv(in, words, MPI_INT, MPI_ANY_SOURCE, 0, copy, MPI_STATUS_IGNORE);
        MPI_Wait(&send, MPI_STATUS_IGNORE);
        right &= memcmp(in, out, words * sizeof *in) == 0;
        MPI_Allreduce(out, in, words, MPI_INT, MPI_SUM, copy);
        right &= in[words - 1] == size * (words - 1);
        MPI_Bcast(in, words, MPI_INT, 0, copy);
    }

    MPI_Type_vector(10, 1, 2, MPI_INT, &evens);
    MPI_Type_commit(&evens);
    MPI_Win_create(out, sizeof out, sizeof *out, MPI_INFO_NULL, copy, &window);
    MPI_Win_fence(0, window);
    MPI_Get(in, 10, MPI_INT, next, 0, 1, evens, window);
    MPI_Win_fence(0, window);
    right &= in[9] == 18;
    MPI_Win_free(&window);
    MPI_Type_free(&evens);

    MPI_Allreduce(MPI_IN_PLACE, &right, 1, MPI_INT, MPI_LAND, copy);
    MPI_Comm_free(&copy);
    MPI_Finalize();
    const char* verdict = right ? "ok\n" : "wrong\n";
    /* A second try, since this may be the call that is made to fail. */
    if (rank == 0 && write(1, verdict, strlen(verdict)) < 0) return write(1, verdict, strlen(verdict)) < 0;
    return 0;
}
