/* Ranks, tags, statuses, requests and sentinels. These tests hold when each rank has another face. */
#include <string.h>

#include "harness.h"

static int next_rank(void) { return (world_rank + 1) % world_size; }
static int previous_rank(void) { return (world_rank + world_size - 1) % world_size; }

static int count_of(const MPI_Status* status, MPI_Datatype type) {
    int count = -1;
    MPI_Get_count(status, type, &count);
    return count;
}

TEST(messages_match_wildcards_and_write_only_their_status) {
    struct {
        MPI_Status status;
        int guard;
    } got = {.guard = 99};
    int out[3] = {1, 2, world_rank}, in[5] = {0}, cancelled = 1;
    got.status.MPI_ERROR = 12345;
    MPI_Sendrecv(out, 3, MPI_INT, next_rank(), 7, in, 5, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD,
                 &got.status);
    MPI_Test_cancelled(&got.status, &cancelled);
    CHECK_EQ(in[2], previous_rank());
    CHECK_EQ(got.status.MPI_SOURCE, previous_rank());
    CHECK_EQ(got.status.MPI_TAG, 7);
    CHECK_EQ(got.status.MPI_ERROR, 12345);
    CHECK_EQ(count_of(&got.status, MPI_INT), 3);
    CHECK_EQ(count_of(&got.status, MPI_DOUBLE), MPI_UNDEFINED);
    CHECK_EQ(cancelled, 0);
    CHECK_EQ(got.guard, 99);
    MPI_Barrier(MPI_COMM_WORLD);
}

TEST(messages_from_nobody_have_named_ranks_and_tags) {
    MPI_Status status;
    MPI_Message message;
    MPI_Request none = MPI_REQUEST_NULL;
    MPI_Mprobe(MPI_PROC_NULL, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
    CHECK(message == MPI_MESSAGE_NO_PROC);
    MPI_Mrecv(NULL, 0, MPI_INT, &message, &status);
    CHECK(message == MPI_MESSAGE_NULL);
    CHECK_EQ(status.MPI_SOURCE, MPI_PROC_NULL);
    CHECK_EQ(status.MPI_TAG, MPI_ANY_TAG);
    MPI_Wait(&none, &status);
    CHECK_EQ(status.MPI_SOURCE, MPI_ANY_SOURCE);
    CHECK_EQ(status.MPI_TAG, MPI_ANY_TAG);
}

TEST(messages_complete_in_arrays_around_the_size_of_the_stack_copy) {
    for (int count = 255; count <= 257; ++count) {
        MPI_Request* receives = scratch(count * sizeof(MPI_Request));
        MPI_Request* sends = scratch(count * sizeof(MPI_Request));
        MPI_Status* statuses = scratch(count * sizeof(MPI_Status));
        for (int tag = 0; tag < count; ++tag) {
            MPI_Irecv(NULL, 0, MPI_INT, previous_rank(), tag, MPI_COMM_WORLD, &receives[tag]);
            MPI_Isend(NULL, 0, MPI_INT, next_rank(), tag, MPI_COMM_WORLD, &sends[tag]);
        }
        MPI_Waitall(count, sends, MPI_STATUSES_IGNORE);
        MPI_Waitall(count, receives, statuses);
        for (int tag = 0; tag < count; ++tag) {
            CHECK(sends[tag] == MPI_REQUEST_NULL && receives[tag] == MPI_REQUEST_NULL);
            CHECK_EQ(statuses[tag].MPI_TAG, tag);
        }
    }
}

TEST(messages_still_pending_leave_their_statuses_alone) {
    MPI_Request requests[2];
    MPI_Status statuses[2], untouched;
    int completed = 0, indices[2], cancelled = 0;
    memset(statuses, 0x5a, sizeof statuses);
    memset(&untouched, 0x5a, sizeof untouched);
    MPI_Irecv(NULL, 0, MPI_INT, 0, 1, MPI_COMM_SELF, &requests[0]);
    MPI_Irecv(NULL, 0, MPI_INT, 0, 2, MPI_COMM_SELF, &requests[1]);
    MPI_Send(NULL, 0, MPI_INT, 0, 2, MPI_COMM_SELF);
    MPI_Waitsome(2, requests, &completed, indices, statuses);
    CHECK(completed == 1 && indices[0] == 1 && statuses[0].MPI_TAG == 2);
    CHECK(memcmp(&statuses[1], &untouched, sizeof untouched) == 0);
    MPI_Cancel(&requests[0]);
    MPI_Wait(&requests[0], &statuses[0]);
    MPI_Test_cancelled(&statuses[0], &cancelled);
    CHECK_EQ(cancelled, 1);
}

TEST(messages_that_fail_report_in_their_status) {
    int out[2] = {0}, in = 0;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Isend(out, 2, MPI_INT, next_rank(), 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(&in, 1, MPI_INT, previous_rank(), 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    CHECK_RAISES(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS);
    CHECK_EQ(statuses[0].MPI_ERROR, MPI_SUCCESS);
    CHECK_EQ(error_class(statuses[1].MPI_ERROR), MPI_ERR_TRUNCATE);
}

TEST(messages_longer_than_an_int_keep_their_count_beside_the_cancelled_flag) {
    const MPI_Count huge = ((MPI_Count)5 << 32) + 3;
    MPI_Status status = {.MPI_SOURCE = MPI_PROC_NULL, .MPI_TAG = 4};
    MPI_Count elements = 0;
    int cancelled = 0;
    MPI_Status_set_cancelled(&status, 1);
    MPI_Status_set_elements_x(&status, MPI_BYTE, huge);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK_EQ(cancelled, 1);
    MPI_Status_set_cancelled(&status, 0);
    MPI_Get_elements_x(&status, MPI_BYTE, &elements);
    CHECK_EQ(elements, huge);
    CHECK_EQ(count_of(&status, MPI_BYTE), MPI_UNDEFINED);
    CHECK(status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == 4);
}

TEST(messages_fit_a_buffer_sized_with_the_headers_overhead) {
    enum { messages = 10, bytes = 101 };
    int size = messages * (bytes + MPI_BSEND_OVERHEAD), detached_size = 0;
    void *buffer = scratch(size), *data = scratch(bytes), *detached = NULL;
    MPI_Buffer_attach(buffer, size);
    for (int tag = 0; tag < messages; ++tag) MPI_Bsend(data, bytes, MPI_BYTE, 0, tag, MPI_COMM_SELF);
    for (int tag = 0; tag < messages; ++tag)
        MPI_Recv(data, bytes, MPI_BYTE, 0, tag, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Buffer_detach(&detached, &detached_size);
    CHECK(detached == buffer && detached_size == size);
}

TEST(messages_are_reduced_in_place) {
    struct {
        double value;
        int rank;
    } best = {world_rank == 1 ? 5 : 1, world_rank};
    MPI_Allreduce(MPI_IN_PLACE, &best, 1, MPI_DOUBLE_INT, MPI_MAXLOC, MPI_COMM_WORLD);
    CHECK(best.value == 5 && best.rank == 1);
}

TEST_WITH_RANKS(messages_cross_an_intercommunicator_from_its_root, 3) {
    const int side = world_rank < 2;
    const int root = !side ? 0 : world_rank == 0 ? MPI_ROOT : MPI_PROC_NULL;
    int value = world_rank + 40;
    MPI_Comm half, inter;
    MPI_Comm_split(MPI_COMM_WORLD, side, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, side ? 2 : 0, 0, &inter);
    MPI_Bcast(&value, 1, MPI_INT, root, inter);
    CHECK_EQ(value, world_rank == 1 ? 41 : 40);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
    CHECK(half == MPI_COMM_NULL);
}
