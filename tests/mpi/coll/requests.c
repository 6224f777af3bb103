/* Collectives that are under way together, or outlive what they were made from. */
#include <pthread.h>
#include <sched.h>

#include "model.h"

TEST(persistent_ones_restart_in_any_order) {
    enum { REQUESTS = 5 };
    int given[REQUESTS], sums[REQUESTS];
    MPI_Request requests[REQUESTS];
    for (int i = 0; i < REQUESTS; i++)
        MPI_Allreduce_init(&given[i], &sums[i], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL,
                           &requests[i]);
    for (int round = 0; round < 8; round++) {
        int token = world_rank == 0 ? round : -1;
        for (int i = 0; i < REQUESTS; i++) given[i] = 10 * round + i;
        for (int i = 0; i < REQUESTS; i++) MPI_Start(&requests[(i + world_rank * round) % REQUESTS]);
        MPI_Bcast(&token, 1, MPI_INT, 0, MPI_COMM_WORLD);
        MPI_Waitall(REQUESTS, requests, MPI_STATUSES_IGNORE);
        CHECK_EQ(token, round);
        for (int i = 0; i < REQUESTS; i++) CHECK_EQ(sums[i], world_size * (10 * round + i));
    }
    for (int i = 0; i < REQUESTS; i++) MPI_Request_free(&requests[i]);
}

TEST(many_nonblocking_ones_stay_apart_from_each_other_and_from_messages) {
    enum { REQUESTS = 200 };
    int values[REQUESTS], message = -1, done = 0;
    MPI_Request requests[REQUESTS], wildcard;
    MPI_Irecv(&message, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &wildcard);
    for (int i = 0; i < REQUESTS; i++) {
        values[i] = i + world_rank;
        if (i % 2)
            MPI_Ibcast(&values[i], 1, MPI_INT, i % world_size, MPI_COMM_WORLD, &requests[i]);
        else
            MPI_Iallreduce(MPI_IN_PLACE, &values[i], 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &requests[i]);
    }
    for (int i = REQUESTS - 1; i >= 0; i--) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        CHECK_EQ(values[i], i + (i % 2 ? i % world_size : world_size - 1));
    }
    MPI_Test(&wildcard, &done, MPI_STATUS_IGNORE);
    CHECK(!done);
    MPI_Send(&world_rank, 1, MPI_INT, world_rank, 0, MPI_COMM_WORLD);
    MPI_Wait(&wildcard, MPI_STATUS_IGNORE);
}

static void add_every_other(void* in, void* inout, int* count, MPI_Datatype* type) {
    (void)type;
    for (int i = 0; i < *count; i++) ((int*)inout)[2 * i] += ((int*)in)[2 * i];
}

TEST(a_request_outlives_its_datatype_op_and_communicator) {
    int values[] = {1, -1, 2, -1};
    MPI_Datatype type;
    MPI_Op op;
    MPI_Comm comm;
    MPI_Request request;
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &type);
    MPI_Type_commit(&type);
    MPI_Op_create(add_every_other, 1, &op);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Allreduce_init(MPI_IN_PLACE, values, 2, type, op, comm, MPI_INFO_NULL, &request);
    MPI_Type_free(&type);
    MPI_Op_free(&op);
    MPI_Comm_free(&comm);
    finish(MPI_SUCCESS, PERSISTENT, &request);
    CHECK(values[0] == world_size && values[1] == -1 && values[2] == 2 * world_size && values[3] == -1);
}

/* Gives other threads the chance to poll while a schedule is in the middle of a step. */
static void add_and_yield(void* in, void* inout, int* count, MPI_Datatype* type) {
    int size = 0;
    sched_yield();
    MPI_Type_size(*type, &size);
    for (int i = 0; i < *count * size / (int)sizeof(int); i++) ((int*)inout)[i] += ((int*)in)[i];
}

static void* reduce_repeatedly(void* comm) {
    MPI_Op add;
    MPI_Op_create(add_and_yield, 1, &add);
    for (int round = 0; round < 50; round++) {
        int value = round;
        MPI_Request request;
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, add, *(MPI_Comm*)comm);
        MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_INT, add, *(MPI_Comm*)comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK_EQ(value, round * world_size * world_size);
    }
    MPI_Op_free(&add);
    return NULL;
}

/* The threads run together with --threads, and otherwise the main one does their work in turn. */
TEST(user_ops_may_call_mpi_beside_other_threads) {
    enum { THREADS = 3 };
    MPI_Comm comms[THREADS];
    pthread_t threads[THREADS];
    int level = 0;
    MPI_Query_thread(&level);
    for (int i = 0; i < THREADS; i++) MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    for (int i = 0; i < THREADS; i++) {
        if (level == MPI_THREAD_MULTIPLE)
            CHECK_EQ(pthread_create(&threads[i], NULL, reduce_repeatedly, &comms[i]), 0);
        else
            reduce_repeatedly(&comms[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        if (level == MPI_THREAD_MULTIPLE) pthread_join(threads[i], NULL);
        MPI_Comm_free(&comms[i]);
    }
}
