/* The _c form of every send and receive. */
#include "harness.h"

#define NEXT ((world_rank + 1) % world_size)
#define PREVIOUS ((world_rank + world_size - 1) % world_size)

typedef int Blocking(const void*, MPI_Count, MPI_Datatype, int, int, MPI_Comm);
typedef int Starting(const void*, MPI_Count, MPI_Datatype, int, int, MPI_Comm, MPI_Request*);

TEST(wide_sends_of_every_mode_arrive) {
    Blocking* blocking[] = {MPI_Send_c, MPI_Bsend_c, MPI_Rsend_c, MPI_Ssend_c};
    Starting* nonblocking[] = {MPI_Isend_c, MPI_Ibsend_c, MPI_Irsend_c, MPI_Issend_c};
    Starting* persistent[] = {MPI_Send_init_c, MPI_Bsend_init_c, MPI_Rsend_init_c, MPI_Ssend_init_c};
    char *space = scratch(4096), *detached;
    MPI_Count size;
    MPI_Buffer_attach_c(space, 4096);
    for (int way = 0; way < 12; way++) {
        int sent[2] = {way, world_rank}, received[2] = {-1, -1};
        MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
        (way % 2 ? MPI_Irecv_c : MPI_Recv_init_c)(received, 2, MPI_INT, PREVIOUS, way, MPI_COMM_WORLD,
                                                  &requests[0]);
        if (way % 2 == 0) MPI_Start(&requests[0]);
        MPI_Barrier(MPI_COMM_WORLD);
        if (way < 4)
            blocking[way](sent, 2, MPI_INT, NEXT, way, MPI_COMM_WORLD);
        else
            (way < 8 ? nonblocking : persistent)[way % 4](sent, 2, MPI_INT, NEXT, way, MPI_COMM_WORLD,
                                                          &requests[1]);
        if (way >= 8) MPI_Start(&requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        CHECK(received[0] == way && received[1] == PREVIOUS);
        for (int i = 0; i < 2; i++)
            if (requests[i] != MPI_REQUEST_NULL) MPI_Request_free(&requests[i]);
    }
    MPI_Buffer_detach_c(&detached, &size);
    CHECK(detached == space && size == 4096);
    MPI_Comm_attach_buffer_c(MPI_COMM_SELF, space, 1024);
    MPI_Comm_detach_buffer_c(MPI_COMM_SELF, &detached, &size);
    CHECK(detached == space && size == 1024);
}

TEST(wide_exchanges_pass_a_value_round) {
    int first = world_rank, second = -1;
    MPI_Comm comm = MPI_COMM_WORLD;
    MPI_Request request;
    MPI_Sendrecv_c(&first, 1, MPI_INT, NEXT, 0, &second, 1, MPI_INT, PREVIOUS, 0, comm, MPI_STATUS_IGNORE);
    CHECK_EQ(second, PREVIOUS);
    MPI_Sendrecv_replace_c(&second, 1, MPI_INT, PREVIOUS, 0, NEXT, 0, comm, MPI_STATUS_IGNORE);
    CHECK_EQ(second, world_rank);
    MPI_Isendrecv_c(&first, 1, MPI_INT, PREVIOUS, 0, &second, 1, MPI_INT, NEXT, 0, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQ(second, NEXT);
    MPI_Isendrecv_replace_c(&second, 1, MPI_INT, NEXT, 0, PREVIOUS, 0, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQ(second, world_rank);
}

TEST(wide_receives_take_matched_messages) {
    for (int blocks = 0; blocks < 2; blocks++) {
        int received = -1;
        MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
        MPI_Message message;
        MPI_Isend(&world_rank, 1, MPI_INT, NEXT, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Mprobe(PREVIOUS, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
        if (blocks)
            MPI_Mrecv_c(&received, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
        else
            MPI_Imrecv_c(&received, 1, MPI_INT, &message, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        CHECK_EQ(received, PREVIOUS);
    }
}
