/* Every rank adds to every rank's window, round after round, and checks that each addition counts once.
 * Rank 0 answers each line of its input when whole rounds have passed since, and stops at its end. */
#include <mpi.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A window is a ticket counter, sums, and a mailbox for the rank before. */
enum { SUMS = 20000, MAIL = 100000, TICKETS_PER_ROUND = 20, ROUNDS_BEFORE_REPORT = 3 };

static int rank, size;
static MPI_Win win;
static int64_t *own, ones[SUMS], letter[MAIL], echo[MAIL];

static void expect(int64_t actual, int64_t expected, const char* what) {
    if (actual == expected) return;
    fprintf(stderr, "%s is %lld, not %lld\n", what, (long long)actual, (long long)expected);
    MPI_Abort(MPI_COMM_WORLD, 3);
}

static void pass_round(int64_t round) {
    const int next = (rank + 1) % size;
    int64_t tickets[TICKETS_PER_ROUND], sum = 0;
    for (int i = 0; i < MAIL; i++) letter[i] = round * MAIL + i;
    MPI_Win_lock_all(0, win);
    MPI_Put(letter, MAIL, MPI_INT64_T, next, 1 + SUMS, MAIL, MPI_INT64_T, win);
    for (int target = 0; target < size; target++)
        MPI_Accumulate(ones, SUMS, MPI_INT64_T, target, 1, SUMS, MPI_INT64_T, MPI_SUM, win);
    for (int i = 0; i < TICKETS_PER_ROUND; i++)
        MPI_Fetch_and_op(ones, &tickets[i], MPI_INT64_T, size - 1, 0, MPI_SUM, win);
    MPI_Win_unlock_all(win);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, win);
    MPI_Get(echo, MAIL, MPI_INT64_T, next, 1 + SUMS, MAIL, MPI_INT64_T, win);
    MPI_Win_unlock(next, win);
    for (int i = 0; i < MAIL; i++) expect(echo[i], letter[i], "a word that was put and got");

    for (int i = 0; i < TICKETS_PER_ROUND; i++) sum += tickets[i];
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    const int64_t drawn = (int64_t)TICKETS_PER_ROUND * size;
    expect(sum, drawn * drawn * round + drawn * (drawn - 1) / 2, "the sum of the tickets");
    MPI_Win_sync(win);
    for (int i = 1; i <= SUMS; i++) expect(own[i], (round + 1) * size, "a sum");
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    expect(MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &win), MPI_ERR_RMA_SHARED,
           "the code for a shared window across hosts");
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Win_allocate((1 + SUMS + MAIL) * sizeof *own, sizeof *own, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &win);
    for (int i = 0; i <= SUMS; i++) own[i] = 0;
    for (int i = 0; i < SUMS; i++) ones[i] = 1;
    MPI_Barrier(MPI_COMM_WORLD);

    int countdown = 0;
    for (int64_t round = 0, stop = 0; !stop; round++) {
        pass_round(round);
        struct pollfd input = {STDIN_FILENO, POLLIN, 0};
        char line;
        if (countdown != 0 && --countdown == 0) {
            puts("moving");
            fflush(stdout);
        } else if (rank == 0 && countdown == 0 && poll(&input, 1, 0) > 0) {
            stop = read(STDIN_FILENO, &line, 1) <= 0;
            countdown = ROUNDS_BEFORE_REPORT;
        }
        MPI_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
    }
    MPI_Win_free(&win);
    return MPI_Finalize();
}
