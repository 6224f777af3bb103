#include <stdlib.h>

#include "messages.h"

enum { MESSAGES = 400, TAGS = 9 };

static int random_tag(void) { return (int)shared_random(TAGS); }

/* The model: the oldest message not yet taken whose tag fits, or -1. */
static int oldest_fitting(const int* tags, const int* taken, int wanted) {
    for (int i = 0; i < MESSAGES; i++)
        if (!taken[i] && (wanted == MPI_ANY_TAG || wanted == tags[i])) return i;
    return -1;
}

/* Receives, posted before or after the sends, must take what the model says. Sizes vary, so the
 * order also holds between protocols and through a full ring. */
static void check_against_model(int receives_first) {
    int tags[MESSAGES], bytes[MESSAGES], taken[MESSAGES] = {0}, expected[MESSAGES];
    unsigned char* in[MESSAGES];
    MPI_Request sends[MESSAGES], receives[MESSAGES];
    MPI_Status statuses[MESSAGES];
    for (int i = 0; i < MESSAGES; i++) tags[i] = random_tag(), bytes[i] = sizes[shared_random(SIZES - 2)];

    for (int phase = 0; phase < 2; phase++) {
        for (int i = 0; i < MESSAGES && phase == receives_first; i++)
            MPI_Isend(message(bytes[i], i), bytes[i], MPI_BYTE, right(), tags[i], WORLD, &sends[i]);
        for (int i = 0; i < MESSAGES && phase != receives_first; i++) {
            int tag = shared_random(5) == 0 ? MPI_ANY_TAG : random_tag();
            if (oldest_fitting(tags, taken, tag) < 0) tag = MPI_ANY_TAG;
            const int match = expected[i] = oldest_fitting(tags, taken, tag);
            taken[match] = 1;
            in[i] = scratch(bytes[match]);
            MPI_Irecv(in[i], bytes[match], MPI_BYTE, shared_random(2) ? left() : MPI_ANY_SOURCE, tag, WORLD,
                      &receives[i]);
        }
        MPI_Barrier(WORLD);
    }
    MPI_Waitall(MESSAGES, receives, statuses);
    MPI_Waitall(MESSAGES, sends, MPI_STATUSES_IGNORE);
    for (int i = 0; i < MESSAGES; i++) {
        const int match = expected[i];
        CHECK(statuses[i].MPI_TAG == tags[match] && bytes_in(&statuses[i]) == bytes[match]);
        CHECK(intact(in[i], bytes[match], match));
    }
}

TEST(posted_receives_match_as_the_model_does) { check_against_model(1); }
TEST(unexpected_messages_match_as_the_model_does) { check_against_model(0); }

/* Quadratic matching would take far longer than the suite's timeout. */
TEST(deep_queues_match_in_reverse) {
    const char* shallower = getenv("TEST_QUEUE_DEPTH"); /* For an emulated machine. */
    const int depth = shallower ? atoi(shallower) : 250000;
    if (world_rank > 1) return;
    const int peer = world_size == 1 ? 0 : 1 - world_rank;
    int *out = scratch(depth * sizeof(int)), *in = scratch(depth * sizeof(int));
    MPI_Request* requests = scratch(2 * depth * sizeof(MPI_Request));
    for (int tag = 0; tag < depth; tag++) MPI_Irecv(&in[tag], 1, MPI_INT, peer, tag, WORLD, &requests[tag]);
    for (int tag = depth - 1; tag >= 0; tag--) {
        out[tag] = tag;
        MPI_Isend(&out[tag], 1, MPI_INT, peer, tag, WORLD, &requests[depth + tag]);
    }
    MPI_Waitall(2 * depth, requests, MPI_STATUSES_IGNORE);
    for (int tag = 0; tag < depth; tag++) CHECK_EQ(in[tag], tag);

    for (int tag = 0; tag < depth; tag++) MPI_Isend(&out[tag], 1, MPI_INT, peer, tag, WORLD, &requests[tag]);
    for (int tag = depth - 1; tag >= 0; tag--) {
        MPI_Recv(in, 1, MPI_INT, MPI_ANY_SOURCE, tag, WORLD, MPI_STATUS_IGNORE);
        CHECK_EQ(*in, tag);
    }
    MPI_Waitall(depth, requests, MPI_STATUSES_IGNORE);
}

TEST(any_source_keeps_each_senders_order) {
    enum { EACH = 3000 };
    int* next = scratch(world_size * sizeof(int));
    for (int i = 0; i < EACH && world_rank != 0; i++) MPI_Send(&i, 1, MPI_INT, 0, i % 5, WORLD);
    for (int i = 0; i < EACH * (world_size - 1) && world_rank == 0; i++) {
        int value;
        MPI_Status status;
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
        CHECK_EQ(value, next[status.MPI_SOURCE]++);
    }
}

TEST(probes_see_without_taking_and_matched_probes_take) {
    for (int i = 0; i < SIZES; i++) {
        unsigned char *first = scratch(sizes[i]), *second = scratch(sizes[i]);
        MPI_Request requests[3];
        MPI_Message matched[2];
        MPI_Status status;
        int flag = 0;
        for (int key = 0; key < 2; key++)
            MPI_Isend(message(sizes[i], key), sizes[i], MPI_BYTE, right(), i, WORLD, &requests[key]);
        MPI_Probe(MPI_ANY_SOURCE, i, WORLD, &status);
        CHECK(status.MPI_SOURCE == left() && bytes_in(&status) == sizes[i]);
        MPI_Mprobe(left(), MPI_ANY_TAG, WORLD, &matched[0], &status);
        CHECK_EQ(status.MPI_TAG, i);
        while (!flag) MPI_Improbe(left(), i, WORLD, &flag, &matched[1], MPI_STATUS_IGNORE);
        MPI_Iprobe(left(), i, WORLD, &flag, MPI_STATUS_IGNORE);
        CHECK(!flag);
        MPI_Imrecv(second, sizes[i], MPI_BYTE, &matched[1], &requests[2]);
        MPI_Mrecv(first, sizes[i], MPI_BYTE, &matched[0], &status);
        MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
        CHECK(intact(first, sizes[i], 0) && intact(second, sizes[i], 1));
    }
}

static int was_cancelled(MPI_Request* request) {
    int flag = -1;
    MPI_Status status;
    MPI_Cancel(request);
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &flag);
    return flag;
}

TEST(unmatched_receives_and_sends_can_be_cancelled) {
    int value = 0, flag = 1;
    MPI_Request request;
    MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &request);
    CHECK(was_cancelled(&request));
    MPI_Barrier(WORLD);
    MPI_Issend(&value, 1, MPI_INT, right(), 0, WORLD, &request);
    CHECK(was_cancelled(&request));
    MPI_Isend(message(LARGE, 0), LARGE, MPI_BYTE, right(), 0, WORLD, &request);
    CHECK(was_cancelled(&request));
    MPI_Barrier(WORLD);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &flag, MPI_STATUS_IGNORE);
    CHECK(!flag);
}

TEST(a_matched_send_is_delivered_though_cancelled) {
    unsigned char* in = scratch(LARGE);
    MPI_Request send, receive;
    MPI_Irecv(in, LARGE, MPI_BYTE, left(), 0, WORLD, &receive);
    MPI_Barrier(WORLD);
    MPI_Isend(message(LARGE, 4), LARGE, MPI_BYTE, right(), 0, WORLD, &send);
    MPI_Barrier(WORLD);
    CHECK(!was_cancelled(&send));
    MPI_Wait(&receive, MPI_STATUS_IGNORE);
    CHECK(intact(in, LARGE, 4));
}
