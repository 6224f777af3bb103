#include <pthread.h>

#include "refusal.h"

static int next_rank(void) { return (world_rank + 1) % world_size; }
static int previous_rank(void) { return (world_rank + world_size - 1) % world_size; }

static void await_partition(MPI_Request request, int partition) {
    for (int arrived = 0; !arrived;) MPI_Parrived(request, partition, &arrived);
}

static void free_both(MPI_Request requests[2]) {
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

/* `width` ints, `stride` apart. */
static MPI_Datatype spaced(int width, int stride) {
    MPI_Datatype vector, type;
    MPI_Type_vector(width, 1, stride, MPI_INT, &vector);
    MPI_Type_create_resized(vector, 0, (MPI_Aint)sizeof(int) * width * stride, &type);
    MPI_Type_free(&vector);
    MPI_Type_commit(&type);
    return type;
}

TEST(sides_may_differ_in_partitions_and_types) {
    for (int trial = 0; trial < 24; trial++) {
        int partitions[2], widths[2], strides[2], total = trial % 8 == 0 ? 1000 : 1;
        for (int side = 0; side < 2; side++) {
            partitions[side] = 1 + (int)shared_random(7);
            widths[side] = 1 + (int)shared_random(3);
            strides[side] = 1 + (int)shared_random(2);
            total *= partitions[side] * widths[side];
        }
        int *sent = scratch(2 * sizeof(int) * total), *received = scratch(2 * sizeof(int) * total);
        MPI_Datatype types[2] = {spaced(widths[0], strides[0]), spaced(widths[1], strides[1])};
        MPI_Request requests[2];
        MPI_Status statuses[2];
        MPI_Psend_init(sent, partitions[0], total / partitions[0] / widths[0], types[0], next_rank(), 5,
                       MPI_COMM_WORLD, MPI_INFO_NULL, &requests[0]);
        MPI_Precv_init(received, partitions[1], total / partitions[1] / widths[1], types[1], previous_rank(),
                       5, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[1]);
        MPI_Type_free(&types[0]);
        MPI_Type_free(&types[1]);
        for (int round = 0; round < 3; round++) {
            MPI_Startall(2, requests);
            for (int i = 0; i < total; i++) sent[i * strides[0]] = i + round + world_rank;
            const int turn = (int)shared_random(partitions[0]);
            for (int i = 0; i < partitions[0]; i++) MPI_Pready((i + turn) % partitions[0], requests[0]);
            for (int i = total; i-- > 0;) {
                if ((i + 1) % (total / partitions[1]) == 0)
                    await_partition(requests[1], i / (total / partitions[1]));
                CHECK_EQ(received[i * strides[1]], i + round + previous_rank());
                if (strides[1] == 2) CHECK_EQ(received[i * 2 + 1], 0);
            }
            int count;
            MPI_Waitall(2, requests, statuses);
            MPI_Get_count(&statuses[1], MPI_INT, &count);
            CHECK(count == total && statuses[1].MPI_SOURCE == previous_rank() && statuses[1].MPI_TAG == 5);
        }
        free_both(requests);
    }
}

TEST(early_partitions_arrive_before_the_rest_are_ready) {
    for (int count = 1; count <= 100000; count += 99999) {
        int *sent = scratch(4 * sizeof(int) * count), *received = scratch(4 * sizeof(int) * count), flag;
        MPI_Request requests[2];
        MPI_Psend_init_c(sent, 4, count, MPI_INT, next_rank(), 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                         &requests[0]);
        MPI_Precv_init_c(received, 2, 2 * count, MPI_INT, previous_rank(), 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                         &requests[1]);
        MPI_Startall(2, requests);
        sent[4 * count - 1] = 9;
        MPI_Pready_list(3, (int[]){3, 0, 2}, requests[0]);
        await_partition(requests[1], 1);
        CHECK_EQ(received[4 * count - 1], 9);
        MPI_Parrived(requests[1], 0, &flag);
        CHECK(!flag);
        MPI_Test(&requests[0], &flag, MPI_STATUS_IGNORE);
        CHECK(!flag);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Pready_range(1, 1, requests[0]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        free_both(requests);
    }
}

TEST(requests_pair_in_order_of_creation_and_apart_from_messages) {
    int sent[3] = {10, 11, 12}, received[3] = {0}, plain = 0, flag;
    MPI_Request sends[3], receives[3], wildcard;
    MPI_Irecv(&plain, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &wildcard);
    for (int i = 0; i < 3; i++) {
        MPI_Precv_init(&received[i], 1, 1, MPI_INT, previous_rank(), 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                       &receives[i]);
        if (i == 0) MPI_Request_free(&receives[0]);
    }
    for (int i = 0; i < 3; i++)
        MPI_Psend_init(&sent[i], 1, 1, MPI_INT, next_rank(), 0, MPI_COMM_WORLD, MPI_INFO_NULL, &sends[i]);
    MPI_Request_free(&sends[0]);
    for (int i = 2; i > 0; i--) {
        MPI_Start(&sends[i]);
        MPI_Pready(0, sends[i]);
    }
    MPI_Startall(2, receives + 1);
    MPI_Waitall(2, receives + 1, MPI_STATUSES_IGNORE);
    MPI_Waitall(2, sends + 1, MPI_STATUSES_IGNORE);
    CHECK(received[1] == 11 && received[2] == 12);
    MPI_Test(&wildcard, &flag, MPI_STATUS_IGNORE);
    CHECK(!flag);
    MPI_Cancel(&wildcard);
    MPI_Wait(&wildcard, MPI_STATUS_IGNORE);
    free_both(sends + 1);
    free_both(receives + 1);
}

TEST(nothing_is_moved_for_no_process_or_no_partition) {
    int value = 3, flag;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    for (int partitions = 0; partitions < 2; partitions++) {
        const int peer = partitions ? MPI_PROC_NULL : world_rank;
        MPI_Psend_init(&value, partitions, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[0]);
        MPI_Precv_init(&value, partitions, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[1]);
        MPI_Startall(2, requests);
        if (partitions) MPI_Pready(0, requests[0]);
        MPI_Waitall(2, requests, statuses);
        CHECK(statuses[1].MPI_SOURCE == peer && value == 3);
        free_both(requests);
    }
    MPI_Parrived(MPI_REQUEST_NULL, 0, &flag);
    CHECK(flag);
}

TEST(mistakes_are_refused) {
    int sent[4] = {1, 2, 3, 4}, received[4] = {0}, flag;
    MPI_Request requests[2];
    MPI_Comm comm = MPI_COMM_WORLD;
    CHECK_REFUSED(MPI_Psend_init(sent, -1, 1, MPI_INT, 0, 0, comm, MPI_INFO_NULL, requests), MPI_ERR_ARG,
                  "partitions is -1");
    CHECK_REFUSED(MPI_Psend_init(sent, 4, INT64_MAX, MPI_INT, 0, 0, comm, MPI_INFO_NULL, requests),
                  MPI_ERR_COUNT, "too many");
    CHECK_RAISES(MPI_Precv_init(sent, 1, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_INFO_NULL, requests),
                 MPI_ERR_RANK);
    CHECK_RAISES(MPI_Precv_init(sent, 1, 1, MPI_INT, 0, MPI_ANY_TAG, comm, MPI_INFO_NULL, requests),
                 MPI_ERR_TAG);
    MPI_Psend_init(sent, 2, 2, MPI_INT, next_rank(), 0, comm, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(received, 3, 1, MPI_INT, previous_rank(), 0, comm, MPI_INFO_NULL, &requests[1]);
    CHECK_REFUSED(MPI_Pready(0, requests[0]), MPI_ERR_REQUEST, "not active");
    MPI_Startall(2, requests);
    CHECK_REFUSED(MPI_Pready(0, requests[1]), MPI_ERR_REQUEST, "MPI_Psend_init");
    CHECK_REFUSED(MPI_Parrived(requests[0], 0, &flag), MPI_ERR_REQUEST, "MPI_Precv_init");
    CHECK_REFUSED(MPI_Pready(2, requests[0]), MPI_ERR_ARG, "has 2 partitions");
    CHECK_REFUSED(MPI_Pready_list(3, (int[]){0, 1, 0}, requests[0]), MPI_ERR_REQUEST, "ready already");
    MPI_Pready_range(0, 1, requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    CHECK_REFUSED(MPI_Wait(&requests[1], MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE,
                  "16 bytes; the buffer holds 12");
    CHECK(received[2] == 3 && received[3] == 0);
    free_both(requests);
}

enum { THREADS = 4, EACH = 16, COUNT = 3000 };
static MPI_Request shared[2];
static int *outgoing, *incoming;

static void* fill_and_check(void* first) {
    for (int partition = *(int*)first; partition < THREADS * EACH; partition += THREADS) {
        outgoing[partition * COUNT] = partition + 1;
        MPI_Pready(partition, shared[0]);
    }
    for (int partition = *(int*)first; partition < THREADS * EACH; partition += THREADS) {
        await_partition(shared[1], partition);
        CHECK_EQ(incoming[partition * COUNT], partition + 1);
    }
    return NULL;
}

/* A session gives it threads at any level of the world's. */
TEST(threads_share_one_request) {
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "threads", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    outgoing = scratch(sizeof(int) * THREADS * EACH * COUNT);
    incoming = scratch(sizeof(int) * THREADS * EACH * COUNT);
    MPI_Psend_init(outgoing, THREADS * EACH, COUNT, MPI_INT, next_rank(), 0, comm, MPI_INFO_NULL, &shared[0]);
    MPI_Precv_init(incoming, THREADS * EACH, COUNT, MPI_INT, previous_rank(), 0, comm, MPI_INFO_NULL,
                   &shared[1]);
    MPI_Startall(2, shared);
    pthread_t threads[THREADS];
    int firsts[THREADS];
    for (int i = 0; i < THREADS; i++) {
        firsts[i] = i;
        CHECK_EQ(pthread_create(&threads[i], NULL, fill_and_check, &firsts[i]), 0);
    }
    MPI_Request awaited[2] = {shared[0], shared[1]}; /* The call may write to these. */
    MPI_Waitall(2, awaited, MPI_STATUSES_IGNORE);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    free_both(shared);
    MPI_Session_finalize(&session);
}
