/* Several threads in MPI at once. */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

#include "harness.h"

enum { THREADS = 3, ROUNDS = 20, LARGE = 40000 };

__attribute__((constructor)) static void ask_for_threads(void) { thread_level = MPI_THREAD_MULTIPLE; }

typedef struct {
    int number;
    MPI_Comm comm; /* Its own. */
    void (*body)(int number, MPI_Comm comm);
} Worker;

static void* work(void* argument) {
    const Worker* worker = argument;
    worker->body(worker->number, worker->comm);
    return NULL;
}

static void in_threads(void (*body)(int number, MPI_Comm comm)) {
    Worker workers[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (Worker){i, MPI_COMM_NULL, body};
        MPI_Comm_dup(MPI_COMM_WORLD, &workers[i].comm);
    }
    for (int i = 0; i < THREADS; i++) CHECK_EQ(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++) MPI_Comm_free(&workers[i].comm);
}

static int next_rank(void) { return (world_rank + 1) % world_size; }
static int previous_rank(void) { return (world_rank + world_size - 1) % world_size; }

static void pass_around(int number, MPI_Comm unused) {
    (void)unused;
    int* values = calloc(LARGE, sizeof *values);
    for (int round = 0; round < ROUNDS; round++) {
        const int count = round % 4 == 0 ? LARGE : 1 + round;
        values[count - 1] = (round * THREADS + number) * world_size + world_rank;
        MPI_Sendrecv_replace(values, count, MPI_INT, next_rank(), number, previous_rank(), number,
                             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_EQ(values[count - 1], (round * THREADS + number) * world_size + previous_rank());
    }
    free(values);
}

TEST(messages_of_each_thread_keep_their_order) { in_threads(pass_around); }

static int times_received[THREADS * ROUNDS];

static void take_any(int number, MPI_Comm unused) {
    (void)unused;
    for (int round = 0; round < ROUNDS; round++) {
        int sent = number * ROUNDS + round, value = -1;
        MPI_Request request;
        MPI_Message message;
        MPI_Issend(&sent, 1, MPI_INT, next_rank(), 0, MPI_COMM_WORLD, &request);
        MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(&value, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
        times_received[value]++;
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

TEST(matched_probes_give_each_message_to_one_thread) {
    in_threads(take_any);
    for (int i = 0; i < THREADS * ROUNDS; i++) CHECK_EQ(times_received[i], 1);
}

static void add(void* in, void* inout, int* count, MPI_Datatype* type) {
    (void)type;
    for (int i = 0; i < *count; i++) ((int*)inout)[i] += ((int*)in)[i];
}

static void reduce_often(int number, MPI_Comm comm) {
    MPI_Op own;
    MPI_Op_create(add, 1, &own);
    for (int round = 0; round < 2 * ROUNDS; round++) {
        int value = number + round;
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Op op = round % 4 == 0 ? own : MPI_SUM;
        if (round % 3 == 0)
            MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_INT, op, comm, &request);
        else
            MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, op, comm);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK_EQ(value, (number + round) * world_size);
    }
    MPI_Op_free(&own);
}

TEST(collectives_on_different_communicators_run_together) { in_threads(reduce_often); }

static void create_often(int number, MPI_Comm comm) {
    MPI_Group everyone;
    MPI_Comm_group(comm, &everyone);
    for (int round = 0; round < 8; round++) {
        MPI_Comm made;
        int value = number;
        if (round % 4 == 0) MPI_Comm_dup(comm, &made);
        if (round % 4 == 1) MPI_Comm_split(comm, 0, -world_rank, &made);
        if (round % 4 == 2) MPI_Comm_create_group(MPI_COMM_WORLD, everyone, number, &made);
        if (round % 4 == 3) MPIX_Comm_shrink(comm, &made);
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, made);
        CHECK_EQ(value, number * world_size);
        MPI_Comm_free(&made);
    }
    MPI_Group_free(&everyone);
}

TEST(communicators_are_made_concurrently) { in_threads(create_often); }

static sem_t entered, released;
static pthread_barrier_t all_split;
static pthread_t callback_thread;

static void add_when_released(void* in, void* inout, int* count, MPI_Datatype* type) {
    callback_thread = pthread_self();
    sem_post(&entered);
    sem_wait(&released);
    add(in, inout, count, type);
}

/* Of two ranks, each combines once. The other threads must communicate before the callback returns. */
static void block_in_callback(int number, MPI_Comm comm) {
    MPI_Comm pair;
    MPI_Comm_split(comm, world_rank < 2 ? 0 : MPI_UNDEFINED, 0, &pair);
    pthread_barrier_wait(&all_split); /* Or a thread that is still in MPI could get the callback. */
    if (pair == MPI_COMM_NULL) return;
    for (int nonblocking = 0; nonblocking < 2 && number == 0; nonblocking++) {
        MPI_Op op;
        MPI_Request request;
        int value = 1;
        MPI_Op_create(add_when_released, 1, &op);
        if (nonblocking) {
            MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_INT, op, pair, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        } else {
            MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, op, pair);
            CHECK(pthread_equal(callback_thread, pthread_self()));
        }
        CHECK_EQ(value, 2);
        MPI_Op_free(&op);
    }
    for (int round = 0; round < 2 && number == 1; round++) {
        sem_wait(&entered);
        MPI_Barrier(pair);
        sem_post(&released);
    }
    MPI_Comm_free(&pair);
}

TEST_WITH_RANKS(a_callback_that_blocks_stalls_no_other_thread, 2) {
    sem_init(&entered, 0, 0);
    sem_init(&released, 0, 0);
    pthread_barrier_init(&all_split, NULL, THREADS);
    in_threads(block_in_callback);
}

static void wait_for_the_next_thread(int number, MPI_Comm unused) {
    (void)unused;
    int value = 0;
    if (number + 1 < THREADS) MPI_Recv(&value, 1, MPI_INT, 0, number, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    value++;
    if (number > 0) MPI_Ssend(&value, 1, MPI_INT, 0, number - 1, MPI_COMM_SELF);
    CHECK_EQ(value, THREADS - number);
}

TEST(a_blocked_receive_is_ended_by_another_thread) { in_threads(wait_for_the_next_thread); }
