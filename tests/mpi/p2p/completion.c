#include "messages.h"

static void send_self(int tag) { MPI_Send(&tag, 1, MPI_INT, 0, tag, MPI_COMM_SELF); }

static void post(int count, int* values, MPI_Request* requests) {
    for (int tag = 0; tag < count; tag++)
        MPI_Irecv(&values[tag], 1, MPI_INT, 0, tag, MPI_COMM_SELF, &requests[tag]);
}

TEST(any_and_some_report_only_what_is_done) {
    int values[5], index, flag, count, indices[5];
    MPI_Request requests[5];
    MPI_Status statuses[5];
    post(5, values, requests);
    MPI_Testany(5, requests, &index, &flag, statuses);
    CHECK(!flag && index == MPI_UNDEFINED);
    MPI_Testsome(5, requests, &count, indices, statuses);
    CHECK_EQ(count, 0);
    send_self(3);
    MPI_Waitany(5, requests, &index, statuses);
    CHECK(index == 3 && statuses[0].MPI_TAG == 3 && requests[3] == MPI_REQUEST_NULL);
    send_self(4);
    MPI_Waitsome(5, requests, &count, indices, statuses);
    CHECK(count == 1 && indices[0] == 4 && statuses[0].MPI_TAG == 4);
    send_self(0);
    MPI_Testall(5, requests, &flag, statuses);
    CHECK(!flag && requests[0] != MPI_REQUEST_NULL);
    send_self(1);
    send_self(2);
    while (!flag) MPI_Testall(5, requests, &flag, statuses);
    for (int tag = 0; tag < 5; tag++)
        CHECK(values[tag] == tag && statuses[tag].MPI_TAG == (tag < 3 ? tag : MPI_ANY_TAG));
    MPI_Waitany(5, requests, &index, statuses);
    MPI_Waitsome(5, requests, &count, indices, statuses);
    CHECK(index == MPI_UNDEFINED && count == MPI_UNDEFINED);
}

TEST(get_status_leaves_requests_alive) {
    int values[2], index, flag = 0, count, indices[2];
    MPI_Request requests[2];
    MPI_Status statuses[2];
    post(2, values, requests);
    send_self(1);
    while (!flag) MPI_Request_get_status(requests[1], &flag, statuses);
    MPI_Request_get_status_any(2, requests, &index, &flag, statuses);
    CHECK(flag && index == 1);
    MPI_Request_get_status_some(2, requests, &count, indices, statuses);
    CHECK(count == 1 && indices[0] == 1 && statuses[0].MPI_TAG == 1);
    MPI_Request_get_status_all(2, requests, &flag, statuses);
    CHECK(!flag);
    send_self(0);
    MPI_Waitall(2, requests, statuses);
    CHECK_EQ(statuses[1].MPI_TAG, 1);
}

TEST(errors_go_into_statuses_only_when_there_is_one) {
    int values[3], pair[2] = {0, 0};
    MPI_Request requests[3];
    MPI_Status statuses[3] = {{.MPI_ERROR = 99}, {.MPI_ERROR = 99}, {.MPI_ERROR = 99}};
    post(1, values, requests);
    send_self(0);
    MPI_Waitall(1, requests, statuses);
    CHECK_EQ(statuses[0].MPI_ERROR, 99);
    post(3, values, requests);
    send_self(0);
    MPI_Send(pair, 2, MPI_INT, 0, 1, MPI_COMM_SELF);
    send_self(2);
    CHECK_RAISES(MPI_Waitall(3, requests, statuses), MPI_ERR_IN_STATUS);
    for (int i = 0; i < 3; i++) CHECK_EQ(statuses[i].MPI_ERROR, i == 1 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    CHECK(requests[1] == MPI_REQUEST_NULL);
}

TEST(persistent_requests_start_again_and_again) {
    for (int bytes = 4; bytes < 1000000; bytes *= 50) {
        unsigned char *out = scratch(bytes), *in = scratch(bytes);
        MPI_Request requests[2];
        MPI_Status statuses[2];
        MPI_Recv_init(in, bytes, MPI_BYTE, left(), 0, WORLD, &requests[0]);
        MPI_Send_init(out, bytes, MPI_BYTE, right(), 0, WORLD, &requests[1]);
        for (int turn = 0; turn < 5; turn++) {
            fill(out, bytes, turn);
            MPI_Startall(2, requests);
            CHECK_RAISES(MPI_Start(&requests[0]), MPI_ERR_REQUEST);
            MPI_Waitall(2, requests, statuses);
            CHECK(intact(in, bytes, turn) && statuses[0].MPI_SOURCE == left());
        }
        MPI_Wait(&requests[0], statuses);
        CHECK(requests[0] != MPI_REQUEST_NULL && statuses[0].MPI_SOURCE == MPI_ANY_SOURCE);
        for (int i = 0; i < 2; i++) MPI_Request_free(&requests[i]);
    }
}

TEST(a_freed_send_still_arrives_on_a_freed_communicator) {
    unsigned char* in = scratch(LARGE);
    MPI_Comm comm;
    MPI_Request send, receive;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Isend(message(LARGE, 2), LARGE, MPI_BYTE, right(), 0, comm, &send);
    MPI_Request_free(&send);
    MPI_Irecv(in, LARGE, MPI_BYTE, left(), 0, comm, &receive);
    MPI_Comm_free(&comm);
    MPI_Wait(&receive, MPI_STATUS_IGNORE);
    CHECK(intact(in, LARGE, 2));
}

typedef struct {
    int freed, cancelled;
} Calls;

static int query(void* calls, MPI_Status* status) {
    MPI_Status_set_elements(status, MPI_BYTE, 6);
    return MPI_Status_set_cancelled(status, ((Calls*)calls)->cancelled);
}

static int release(void* calls) {
    ((Calls*)calls)->freed++;
    return MPI_SUCCESS;
}

static int cancel(void* calls, int complete) {
    ((Calls*)calls)->cancelled = !complete;
    return MPI_SUCCESS;
}

TEST(generalized_requests_call_back) {
    Calls calls = {0, 0};
    int flag = 1;
    MPI_Request request, copy;
    MPI_Status status;
    MPI_Grequest_start(query, release, cancel, &calls, &request);
    MPI_Test(&request, &flag, &status);
    CHECK(!flag);
    MPI_Cancel(&request);
    MPI_Grequest_complete(request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &flag);
    CHECK(flag && calls.freed == 1 && bytes_in(&status) == 6);

    MPI_Grequest_start(query, release, cancel, &calls, &request);
    copy = request;
    MPI_Request_free(&request);
    CHECK_EQ(calls.freed, 1);
    MPI_Grequest_complete(copy);
    CHECK_EQ(calls.freed, 2);
}
