/* Collectives on a fresh communicator, before, while and after its members set up shared slots. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "model.h"

enum { BARRIER, BCAST, ALLGATHER, ALLTOALL, REDUCE, ALLREDUCE, KINDS };
enum { ROUNDS = 4, MOST_INTS = 1000 };

typedef struct {
    int kind, count, root;
    int *given, *got;
    MPI_Request request;
} Call;

static Call new_call(int kind, int count, int root) {
    const size_t bytes = sizeof(int) * count * (kind == ALLGATHER || kind == ALLTOALL ? world_size : 1);
    return (Call){kind, count, root % world_size, scratch(bytes), scratch(bytes), MPI_REQUEST_NULL};
}

static int value_of(int turn, int from, int to, int index) {
    return turn * 7919 + from * 101 + to * 13 + index;
}

static void fill(const Call* c, int turn) {
    for (int to = 0; to < (c->kind == ALLTOALL ? world_size : 1); to++)
        for (int i = 0; i < c->count; i++) c->given[to * c->count + i] = value_of(turn, world_rank, to, i);
}

static void verify(const Call* c, int turn) {
    for (int i = 0; i < c->count; i++) {
        const int sum = world_size * (value_of(turn, 0, 0, i) + value_of(turn, world_size - 1, 0, i)) / 2;
        for (int from = 0; from < world_size && (c->kind == ALLGATHER || c->kind == ALLTOALL); from++)
            CHECK_EQ(c->got[from * c->count + i],
                     value_of(turn, from, c->kind == ALLTOALL ? world_rank : 0, i));
        if (c->kind == BCAST) CHECK_EQ(c->given[i], value_of(turn, c->root, 0, i));
        if (c->kind == ALLREDUCE || (c->kind == REDUCE && world_rank == c->root)) CHECK_EQ(c->got[i], sum);
    }
}

#define IN_FORM(Name, name, ...)                                         \
    (form == BLOCKING      ? MPI_##Name(__VA_ARGS__, comm)               \
     : form == NONBLOCKING ? MPI_I##name(__VA_ARGS__, comm, &c->request) \
                           : MPI_##Name##_init(__VA_ARGS__, comm, MPI_INFO_NULL, &c->request))

static int make(Call* c, Form form, MPI_Comm comm) {
    switch (c->kind) {
        case BCAST: return IN_FORM(Bcast, bcast, c->given, c->count, MPI_INT, c->root);
        case ALLGATHER:
            return IN_FORM(Allgather, allgather, c->given, c->count, MPI_INT, c->got, c->count, MPI_INT);
        case ALLTOALL:
            return IN_FORM(Alltoall, alltoall, c->given, c->count, MPI_INT, c->got, c->count, MPI_INT);
        case REDUCE: return IN_FORM(Reduce, reduce, c->given, c->got, c->count, MPI_INT, MPI_SUM, c->root);
        case ALLREDUCE: return IN_FORM(Allreduce, allreduce, c->given, c->got, c->count, MPI_INT, MPI_SUM);
        default:
            return form == BLOCKING      ? MPI_Barrier(comm)
                   : form == NONBLOCKING ? MPI_Ibarrier(comm, &c->request)
                                         : MPI_Barrier_init(comm, MPI_INFO_NULL, &c->request);
    }
}

/* Beside the flag, in the slot, beyond it, and for many ranks in slices. */
static int count_for(int round) { return (int[]){1, 30, 200, MOST_INTS}[round % 4]; }

/* With `together`, all kinds are under way at once and are waited for in reverse. */
static void run_rounds(Form form, MPI_Comm comm, int rounds, int (*count)(int), int together) {
    for (int round = 0; round < rounds; round++) {
        Call calls[KINDS];
        for (int kind = 0; kind < KINDS; kind++) {
            calls[kind] = new_call(kind, count(round), 5 * round + kind);
            fill(&calls[kind], round);
            make(&calls[kind], together && kind == round % KINDS ? BLOCKING : form, comm);
            if (!together) MPI_Wait(&calls[kind].request, MPI_STATUS_IGNORE);
        }
        for (int kind = KINDS - 1; kind >= 0; kind--) {
            MPI_Wait(&calls[kind].request, MPI_STATUS_IGNORE);
            verify(&calls[kind], round);
        }
    }
}

static void from_the_first_call(Form form, int (*count)(int), int together) {
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    run_rounds(form, comm, 2 * ROUNDS, count, together);
    MPI_Comm_free(&comm);
}

TEST(slots_serve_blocking_calls) { from_the_first_call(BLOCKING, count_for, 0); }

TEST(slots_serve_nonblocking_calls) { from_the_first_call(NONBLOCKING, count_for, 0); }

/* More chunks than a member may post ahead, so that stages are left and entered again at every point. */
static int long_count_for(int round) {
    return round < ROUNDS || world_size > 8 ? count_for(round)
                                            : (int[]){3001, 9000, 30011, 290000}[round % 4];
}

TEST(slots_serve_calls_that_overlap) { from_the_first_call(NONBLOCKING, long_count_for, 1); }

/* This never uses slots. It keeps a root from running so far ahead that the test ends before they are set up.
 */
static void keep_in_step(void) {
    int given[MOST_RANKS] = {0}, got = 0;
    MPI_Reduce_scatter_block(given, &got, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

static void run_persistently(int kind, int count, int root) {
    Call call = new_call(kind, count, root);
    make(&call, PERSISTENT, MPI_COMM_WORLD);
    for (int turn = 0; turn < SETTING_UP + ROUNDS; turn++) {
        fill(&call, turn);
        MPI_Start(&call.request);
        MPI_Wait(&call.request, MPI_STATUS_IGNORE);
        verify(&call, turn);
        if ((kind == BCAST || kind == REDUCE) && turn >= 14 && turn < SETTING_UP) keep_in_step();
    }
    MPI_Request_free(&call.request);
}

TEST(slots_serve_persistent_calls) {
    for (int kind = 0; kind < KINDS; kind++) run_persistently(kind, kind == ALLREDUCE ? MOST_INTS : 30, kind);
}

TEST(slots_serve_persistent_requests_of_other_sizes) {
    for (int kind = BCAST; kind < KINDS; kind++) {
        if (kind == ALLTOALL) continue;
        run_persistently(kind,
                         kind == ALLREDUCE   ? 2
                         : kind == ALLGATHER ? 1
                                             : 40000,
                         (int)shared_random(world_size));
    }
}

/* A seeded walk over sizes on both sides of each bound between two ways, long enough to go round every ring.
 * Now and then a rank is late, so that those who need nothing of it run out of room. */
TEST(slots_serve_any_sizes_and_roots_in_any_order) {
    static const int counts[] = {1, 10, 11, 58, 59, 1024, 1025, 5000, 16385, 70001, 300007};
    const int kinds[] = {BARRIER, BCAST, BCAST, REDUCE, REDUCE, ALLREDUCE, ALLGATHER};
    const int sizes = (int)(sizeof counts / sizeof *counts) - (world_size > 64);
    Call call = new_call(BCAST, counts[sizes - 1], 0);
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    set_up_slots(comm);
    for (int turn = 0; turn < 40; turn++) {
        call.kind = kinds[shared_random(7)];
        call.count = call.kind == BARRIER ? 0 : counts[shared_random(sizes)];
        if (call.kind == ALLGATHER) call.count = 1 + (call.count - 1) / 4 / world_size;
        const int in_a_row = call.count < 100 && call.kind != ALLGATHER && shared_random(3) == 0 ? 40 : 1;
        const int same_root = (int)shared_random(2);
        if ((int)shared_random(world_size) == world_rank && in_a_row > 1) usleep(20000);
        for (int again = 0; again < in_a_row; again++) {
            if (again == 0 || !same_root) call.root = (int)shared_random(world_size);
            fill(&call, again);
            make(&call, (Form)shared_random(2), comm);
            MPI_Wait(&call.request, MPI_STATUS_IGNORE);
            verify(&call, again);
        }
    }
    MPI_Comm_free(&comm);
}

static double seconds_of_this_machine(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* A rank that has left a barrier finds that every other has come to it. */
TEST(slots_let_nobody_leave_a_barrier_early) {
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    set_up_slots(comm);
    for (int turn = 0; turn < 4; turn++) {
        const int late = (int)shared_random(world_size);
        double came = 0, left = 0;
        if (world_rank == late) usleep(10000);
        came = seconds_of_this_machine();
        Call call = {.kind = BARRIER, .request = MPI_REQUEST_NULL};
        make(&call, (Form)(turn % 2), comm);
        MPI_Wait(&call.request, MPI_STATUS_IGNORE);
        left = seconds_of_this_machine();
        MPI_Bcast(&came, 1, MPI_DOUBLE, late, comm);
        CHECK(left >= came);
    }
    MPI_Comm_free(&comm);
}

/* One rank's vector is a little shorter. Every rank depends on it, so all are told, and the slots still work.
 */
TEST_WITH_RANKS(slots_tell_every_rank_of_a_short_vector, 2) {
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    set_up_slots(comm);
    /* An algorithm for long vectors, if it is forced on a tiny one, has empty blocks. Those are not sent. */
    for (int count = getenv("HAWSER_COLLECTIVES") ? 500 : 5; count <= 500; count *= 100) {
        Call call = new_call(ALLREDUCE, count - (world_rank == world_size / 2), 0);
        CHECK(make(&call, BLOCKING, comm) != MPI_SUCCESS);
        call = new_call(ALLREDUCE, count, 0);
        fill(&call, 0);
        CHECK_EQ(make(&call, BLOCKING, comm), MPI_SUCCESS);
        verify(&call, 0);
    }
    MPI_Comm_free(&comm);
}

TEST(slots_of_persistent_requests_work_in_any_order) {
    Call calls[2] = {new_call(ALLREDUCE, 30, 0), new_call(ALLGATHER, 200, 0)};
    for (int i = 0; i < 2; i++) make(&calls[i], PERSISTENT, MPI_COMM_WORLD);
    for (int turn = 0; turn < SETTING_UP + ROUNDS; turn++) {
        for (int i = 0; i < 2; i++) fill(&calls[i], turn);
        for (int i = 0; i < 2; i++) MPI_Start(&calls[(i + world_rank) % 2].request);
        for (int i = 0; i < 2; i++) MPI_Wait(&calls[i].request, MPI_STATUS_IGNORE);
        for (int i = 0; i < 2; i++) verify(&calls[i], turn);
    }
    for (int i = 0; i < 2; i++) MPI_Request_free(&calls[i].request);
}
