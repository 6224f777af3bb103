/* A little of everything, checked. It allocates nothing itself, and prints "ok" from rank 0. */
#include <mpi.h>
#include <string.h>
#include <unistd.h>

enum { WORDS = 100000 };
static int out[WORDS], in[WORDS];
static int rank, size, next;
static MPI_Comm comm;
static MPI_Datatype evens;

static int messages_are_right(int words) {
    MPI_Request request;
    MPI_Isend(out, words, MPI_INT, next, 0, comm, &request);
    MPI_Barrier(comm); /* So that the message is unexpected. */
    MPI_Recv(in, words, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    const int arrived = memcmp(in, out, words * sizeof *in) == 0;
    MPI_Iallreduce(out, in, words, MPI_INT, MPI_SUM, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Bcast(in, words, MPI_INT, size - 1, comm);
    return arrived && in[words - 1] == size * (words - 1);
}

static int window_is_right(void) {
    MPI_Win window;
    MPI_Win_create(out, sizeof out, sizeof *out, MPI_INFO_NULL, comm, &window);
    MPI_Win_fence(0, window);
    MPI_Get(in, 10, MPI_INT, next, 0, 1, evens, window);
    MPI_Win_fence(0, window);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, window);
    MPI_Fetch_and_op(&out[1], &in[10], MPI_INT, next, WORDS - 1, MPI_SUM, window);
    MPI_Win_unlock(next, window);
    MPI_Win_free(&window);
    return in[9] == 18 && in[10] == WORDS - 1 && out[WORDS - 1] == WORDS;
}

static int file_is_right(void) {
    MPI_File file;
    MPI_Request request;
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(comm, "file", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_set_size(file, 0);
    MPI_File_set_view(file, rank * (MPI_Offset)sizeof(int), MPI_INT, evens, "native", MPI_INFO_NULL);
    MPI_File_write_all(file, out + rank, 10, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_iread_at(file, 0, in, 10, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    return memcmp(in, out + rank, 10 * sizeof *in) == 0;
}

int main(int argc, char** argv) {
    int right = 1;
    MPI_Comm all;
    MPI_Init(&argc, &argv);
    MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &all);
    MPI_Comm_dup(all, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    next = (rank + 1) % size;
    for (int i = 0; i < WORDS; i++) out[i] = i;
    MPI_Type_vector(10, 1, 2, MPI_INT, &evens);
    MPI_Type_commit(&evens);

    for (int words = 1; words <= WORDS; words *= 10) right &= messages_are_right(words);
    right &= window_is_right();
    right &= file_is_right();

    MPI_Allreduce(MPI_IN_PLACE, &right, 1, MPI_INT, MPI_LAND, comm);
    MPI_Type_free(&evens);
    MPI_Comm_free(&comm);
    MPI_Finalize();
    const char* verdict = right ? "ok\n" : "wrong\n";
    return rank == 0 && write(STDOUT_FILENO, verdict, strlen(verdict)) < 0;
}
