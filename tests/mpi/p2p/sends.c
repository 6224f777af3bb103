#include <string.h>

#include "messages.h"

typedef int Blocking(const void*, int, MPI_Datatype, int, int, MPI_Comm);
typedef int Requesting(const void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*);

static void detach_buffer(void) {
    void* address;
    int size;
    MPI_Buffer_detach(&address, &size);
}

TEST(every_mode_and_form_delivers_every_size) {
    Blocking* const blocking[] = {MPI_Send, MPI_Ssend, MPI_Rsend, MPI_Bsend};
    Requesting* const nonblocking[] = {MPI_Isend, MPI_Issend, MPI_Irsend, MPI_Ibsend};
    Requesting* const persistent[] = {MPI_Send_init, MPI_Ssend_init, MPI_Rsend_init, MPI_Bsend_init};
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    for (int i = 0; i < SIZES; i++) {
        const int bytes = sizes[i];
        unsigned char *out = message(bytes, world_rank), *in = scratch(bytes + 1);
        for (int way = 0; way < 12; way++) {
            MPI_Request receive, send = MPI_REQUEST_NULL;
            MPI_Status status;
            memset(in, 0, bytes + 1);
            MPI_Irecv(in, bytes + 1, MPI_BYTE, left(), way, WORLD, &receive);
            MPI_Barrier(WORLD);
            if (way < 4) blocking[way](out, bytes, MPI_BYTE, right(), way, WORLD);
            if (way / 4 == 1) nonblocking[way % 4](out, bytes, MPI_BYTE, right(), way, WORLD, &send);
            if (way / 4 == 2) persistent[way % 4](out, bytes, MPI_BYTE, right(), way, WORLD, &send);
            if (way / 4 == 2) MPI_Start(&send);
            MPI_Wait(&receive, &status);
            MPI_Wait(&send, MPI_STATUS_IGNORE);
            if (way / 4 == 2) MPI_Request_free(&send);
            CHECK(status.MPI_SOURCE == left() && status.MPI_TAG == way && bytes_in(&status) == bytes);
            CHECK(intact(in, bytes, left()) && in[bytes] == 0);
        }
    }
    detach_buffer();
}

TEST(unexpected_messages_wait_for_their_receives) {
    MPI_Request sends[SIZES];
    for (int i = 0; i < SIZES; i++)
        MPI_Isend(message(sizes[i], i), sizes[i], MPI_BYTE, right(), i, WORLD, &sends[i]);
    for (int i = SIZES - 1; i >= 0; i--) {
        unsigned char* in = scratch(sizes[i]);
        MPI_Recv(in, sizes[i], MPI_BYTE, left(), i, WORLD, MPI_STATUS_IGNORE);
        CHECK(intact(in, sizes[i], i));
    }
    MPI_Waitall(SIZES, sends, MPI_STATUSES_IGNORE);
}

/* Enough of one size that each way of moving it gets its trial. */
TEST(repeated_large_messages_are_right_by_every_method) {
    unsigned char *out = scratch(LARGE + 3), *in = scratch(LARGE + 5);
    for (int turn = 0; turn < 16; turn++) {
        MPI_Sendrecv(fill(out + 3, LARGE, turn), LARGE, MPI_BYTE, right(), 0, in + 5, LARGE, MPI_BYTE, left(),
                     0, WORLD, MPI_STATUS_IGNORE);
        CHECK(intact(in + 5, LARGE, turn));
    }
}

/* Bursts of mixed sizes, one way or both, make frames take every kind of room that a pair has. */
TEST(a_conversation_of_bursts_keeps_its_order) {
    enum { LONGEST_BURST = 6, ROOM = 1 << 16 };
    const int partner = (world_rank ^ 1) < world_size ? world_rank ^ 1 : world_rank;
    unsigned char *out = scratch((size_t)LONGEST_BURST * ROOM), *in = scratch(ROOM);
    for (int turn = 0; turn < 600; turn++) {
        const int silent = (int)shared_random(3); /* The even rank, the odd one, or neither. */
        const int count = 1 + (int)shared_random(LONGEST_BURST);
        int bytes[LONGEST_BURST], sent = 0;
        MPI_Request requests[LONGEST_BURST];
        for (int i = 0; i < count; i++) bytes[i] = (int)shared_random(ROOM >> shared_random(4) * 4);
        for (; silent != world_rank % 2 && sent < count; sent++)
            MPI_Isend(fill(out + (size_t)sent * ROOM, bytes[sent], turn + sent), bytes[sent], MPI_BYTE,
                      partner, sent, WORLD, &requests[sent]);
        for (int i = 0; silent != partner % 2 && i < count; i++) {
            MPI_Status status;
            MPI_Recv(in, ROOM, MPI_BYTE, partner, MPI_ANY_TAG, WORLD, &status);
            CHECK_EQ(status.MPI_TAG, i);
            CHECK_EQ(bytes_in(&status), bytes[i]);
            CHECK(intact(in, bytes[i], turn + i));
        }
        for (int i = 0; i < sent; i++) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    }
}

TEST(synchronous_send_waits_for_its_receive) {
    int value = 5, done = 1;
    MPI_Request send;
    MPI_Issend(&world_rank, 1, MPI_INT, right(), 0, WORLD, &send);
    MPI_Probe(left(), 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    MPI_Test(&send, &done, MPI_STATUS_IGNORE);
    CHECK(!done);
    MPI_Barrier(WORLD);
    MPI_Recv(&value, 1, MPI_INT, left(), 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    CHECK_EQ(value, left());
}

TEST(layouts_may_differ_and_their_types_may_be_freed) {
    for (int count = 5; count < 200000; count *= 8) {
        int *out = scratch(3 * count * sizeof(int)), *in = scratch(2 * count * sizeof(int));
        MPI_Datatype thirds, halves;
        MPI_Request requests[2];
        for (int i = 0; i < 3 * count; i++) out[i] = i + 1;
        MPI_Type_vector(count, 1, 3, MPI_INT, &thirds);
        MPI_Type_vector(count, 1, 2, MPI_INT, &halves);
        MPI_Type_commit(&thirds);
        MPI_Type_commit(&halves);
        MPI_Irecv(in, 1, halves, left(), 0, WORLD, &requests[0]);
        MPI_Isend(out, 1, thirds, right(), 0, WORLD, &requests[1]);
        MPI_Type_free(&thirds);
        MPI_Type_free(&halves);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < 2 * count; i++) CHECK_EQ(in[i], i % 2 ? 0 : 3 * (i / 2) + 1);
    }
}

TEST(truncation_keeps_what_fits_and_spares_the_next_message) {
    for (int i = 2; i < SIZES; i++) {
        const int room = sizes[i] / 2;
        unsigned char* in = scratch(sizes[i]);
        MPI_Request send;
        MPI_Status status;
        MPI_Isend(message(sizes[i], i), sizes[i], MPI_BYTE, right(), 0, WORLD, &send);
        CHECK_RAISES(MPI_Recv(in, room, MPI_BYTE, left(), 0, WORLD, &status), MPI_ERR_TRUNCATE);
        CHECK(intact(in, room, i) && bytes_in(&status) == room);
        for (int at = room; at < sizes[i]; at++) CHECK_EQ(in[at], 0);
        MPI_Wait(&send, MPI_STATUS_IGNORE);
    }
}

TEST(sendrecv_replace_passes_data_round_the_ring) {
    for (int i = 0; i < SIZES; i++) {
        unsigned char *data = message(sizes[i], world_rank), *other = scratch(sizes[i]);
        MPI_Request request;
        MPI_Status status;
        MPI_Sendrecv_replace(data, sizes[i], MPI_BYTE, right(), 1, left(), 1, WORLD, &status);
        CHECK(intact(data, sizes[i], left()) && status.MPI_SOURCE == left());
        MPI_Isendrecv_replace(data, sizes[i], MPI_BYTE, left(), 2, right(), 2, WORLD, &request);
        MPI_Wait(&request, &status);
        CHECK(intact(data, sizes[i], world_rank) && status.MPI_TAG == 2);
        MPI_Isendrecv(data, sizes[i], MPI_BYTE, right(), 3, other, sizes[i], MPI_BYTE, left(), 3, WORLD,
                      &request);
        MPI_Wait(&request, &status);
        CHECK(intact(other, sizes[i], left()) && bytes_in(&status) == sizes[i]);
    }
}

TEST(proc_null_completes_at_once_with_nothing) {
    int value = 7, flag = 0;
    MPI_Status statuses[4];
    MPI_Message matched;
    MPI_Ssend(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    MPI_Bsend(NULL, 0, MPI_DATATYPE_NULL, MPI_PROC_NULL, 0, WORLD);
    MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, 3, WORLD, &statuses[0]);
    MPI_Iprobe(MPI_PROC_NULL, 3, WORLD, &flag, &statuses[1]);
    MPI_Mprobe(MPI_PROC_NULL, 3, WORLD, &matched, &statuses[2]);
    CHECK(flag && matched == MPI_MESSAGE_NO_PROC);
    MPI_Mrecv(&value, 1, MPI_INT, &matched, &statuses[3]);
    CHECK(value == 7 && matched == MPI_MESSAGE_NULL);
    for (int i = 0; i < 4; i++)
        CHECK(statuses[i].MPI_SOURCE == MPI_PROC_NULL && statuses[i].MPI_TAG == MPI_ANY_TAG &&
              bytes_in(&statuses[i]) == 0);
}

TEST(buffered_sends_fit_the_attached_buffer_or_are_refused) {
    const int room = 2 * (LARGE + MPI_BSEND_OVERHEAD);
    unsigned char *attached = scratch(room), *data = scratch(LARGE);
    void* address = NULL;
    int size = 0, flushed = 1;
    MPI_Request flush;
    CHECK_RAISES(MPI_Bsend(data, 1, MPI_BYTE, right(), 0, WORLD), MPI_ERR_BUFFER);
    MPI_Buffer_attach(attached, room);
    CHECK_RAISES(MPI_Buffer_attach(attached, room), MPI_ERR_BUFFER);
    for (int key = 0; key < 2; key++) MPI_Bsend(fill(data, LARGE, key), LARGE, MPI_BYTE, right(), 0, WORLD);
    CHECK_RAISES(MPI_Bsend(data, LARGE, MPI_BYTE, right(), 0, WORLD), MPI_ERR_BUFFER);
    MPI_Buffer_iflush(&flush);
    MPI_Test(&flush, &flushed, MPI_STATUS_IGNORE);
    CHECK(!flushed);
    MPI_Barrier(WORLD);
    for (int key = 0; key < 2; key++) {
        MPI_Recv(data, LARGE, MPI_BYTE, left(), 0, WORLD, MPI_STATUS_IGNORE);
        CHECK(intact(data, LARGE, key));
    }
    MPI_Wait(&flush, MPI_STATUS_IGNORE);
    MPI_Buffer_flush();
    MPI_Buffer_detach(&address, &size);
    CHECK(address == attached && size == room);
}

TEST(a_communicators_own_buffer_comes_first) {
    unsigned char *attached = scratch(LARGE + MPI_BSEND_OVERHEAD), *in = scratch(LARGE);
    void* address = NULL;
    int size = 0;
    MPI_Request requests[2];
    MPI_Buffer_attach(scratch(8), 8);
    MPI_Comm_attach_buffer(WORLD, attached, LARGE + MPI_BSEND_OVERHEAD);
    MPI_Bsend(message(LARGE, 1), LARGE, MPI_BYTE, right(), 0, WORLD);
    MPI_Irecv(in, LARGE, MPI_BYTE, left(), 0, WORLD, &requests[0]);
    MPI_Comm_iflush_buffer(WORLD, &requests[1]);
    MPI_Comm_flush_buffer(WORLD);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Comm_detach_buffer(WORLD, &address, &size);
    CHECK(address == attached && intact(in, LARGE, 1));
    detach_buffer();
}

TEST(bad_arguments_raise_their_classes) {
    int value = 0;
    MPI_Comm freed, copy;
    MPI_Request request, stale;
    CHECK_RAISES(MPI_Send(&value, 1, MPI_INT, world_size, 0, WORLD), MPI_ERR_RANK);
    CHECK_RAISES(MPI_Send(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD), MPI_ERR_RANK);
    CHECK_RAISES(MPI_Recv(&value, 1, MPI_INT, -77, 0, WORLD, MPI_STATUS_IGNORE), MPI_ERR_RANK);
    CHECK_RAISES(MPI_Send(&value, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD), MPI_ERR_TAG);
    CHECK_RAISES(MPI_Irecv(&value, 1, MPI_INT, 0, -77, WORLD, &request), MPI_ERR_TAG);
    CHECK_RAISES(MPI_Send(&value, -1, MPI_INT, 0, 0, WORLD), MPI_ERR_COUNT);
    CHECK_RAISES(MPI_Send(&value, 1, MPI_DATATYPE_NULL, 0, 0, WORLD), MPI_ERR_TYPE);
    CHECK_RAISES(MPI_Send(NULL, 1, MPI_INT, 0, 0, WORLD), MPI_ERR_BUFFER);
    CHECK_RAISES(MPI_Isend(&value, 1, MPI_INT, 0, 0, WORLD, NULL), MPI_ERR_ARG);
    MPI_Comm_dup(MPI_COMM_SELF, &copy);
    freed = copy;
    MPI_Comm_free(&copy);
    CHECK_RAISES(MPI_Send(&value, 1, MPI_INT, 0, 0, freed), MPI_ERR_COMM);
    MPI_Isend(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
    stale = request;
    CHECK_RAISES(MPI_Start(&request), MPI_ERR_REQUEST);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_RAISES(MPI_Wait(&stale, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);
}

SLOW_TEST(a_message_may_pass_4_gib, 2) {
    const MPI_Count words = (9LL << 29) / 8 + 3;
    MPI_Count count = 0;
    int narrow = 0;
    MPI_Status status;
    if (world_rank > 1) return;
    int64_t* data = scratch(words * 8);
    for (MPI_Count i = 0; i < words && world_rank == 0; i++) data[i] = i;
    if (world_rank == 0) {
        MPI_Send_c(data, words * 8, MPI_BYTE, 1, 0, WORLD);
        return;
    }
    MPI_Recv_c(data, words * 8, MPI_BYTE, 0, 0, WORLD, &status);
    MPI_Get_count_c(&status, MPI_BYTE, &count);
    MPI_Get_count(&status, MPI_BYTE, &narrow);
    CHECK(count == words * 8 && narrow == MPI_UNDEFINED);
    for (MPI_Count i = 0; i < words; i++) CHECK_EQ(data[i], i);
}
