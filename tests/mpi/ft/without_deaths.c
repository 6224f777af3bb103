/* Revoking, agreeing and shrinking where nobody dies. tests/ft has the rest. */
#include <mpi-ext.h>

#include "harness.h"

enum { LARGE = 1 << 20 };

static MPI_Comm returning_errors(MPI_Comm comm) {
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    return comm;
}

/* Every rank has it before any can revoke it. */
static MPI_Comm duplicate(void) {
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Barrier(MPI_COMM_WORLD);
    return returning_errors(comm);
}

static MPI_Comm odd_against_even(void) {
    MPI_Comm half, inter;
    MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, -world_rank, &half);
    const int remote_leader = world_size - 1 - (world_size - 1 + world_rank + 1) % 2;
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, remote_leader, 0, &inter);
    MPI_Comm_free(&half);
    MPI_Barrier(MPI_COMM_WORLD);
    return returning_errors(inter);
}

#define CHECK_REVOKED(call) CHECK_EQ(error_class(call), MPIX_ERR_REVOKED)

TEST(a_revoked_communicator_refuses_every_call_that_talks) {
    MPI_Comm comm = duplicate(), made;
    MPI_Request request;
    MPI_Message message;
    int value = 0, flag = 1;
    MPIX_Comm_is_revoked(comm, &flag);
    CHECK(!flag);
    MPI_Send(&value, 1, MPI_INT, world_rank, 0, comm);
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == world_size - 1) CHECK_EQ(MPIX_Comm_revoke(comm), MPI_SUCCESS);
    while (!flag) MPIX_Comm_is_revoked(comm, &flag);

    const int peers[] = {world_rank, (world_rank + 1) % world_size, MPI_PROC_NULL};
    for (const int* peer = peers; peer < peers + 3; peer++) {
        CHECK_REVOKED(MPI_Send(&value, 1, MPI_INT, *peer, 0, comm));
        CHECK_REVOKED(MPI_Ssend(&value, 1, MPI_INT, *peer, 0, comm));
        CHECK_REVOKED(MPI_Bsend(&value, 1, MPI_INT, *peer, 0, comm));
        CHECK_REVOKED(MPI_Recv(&value, 1, MPI_INT, *peer, 0, comm, MPI_STATUS_IGNORE));
        CHECK_REVOKED(MPI_Sendrecv_replace(&value, 1, MPI_INT, *peer, 0, *peer, 0, comm, MPI_STATUS_IGNORE));
        CHECK_REVOKED(MPI_Probe(*peer, 0, comm, MPI_STATUS_IGNORE));
        CHECK_REVOKED(MPI_Improbe(*peer, 0, comm, &flag, &message, MPI_STATUS_IGNORE));
        CHECK_EQ(MPI_Isend(&value, 1, MPI_INT, *peer, 0, comm, &request), MPI_SUCCESS);
        CHECK_REVOKED(MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
    CHECK_REVOKED(MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE));
    CHECK_REVOKED(MPI_Barrier(comm));
    CHECK_REVOKED(MPI_Bcast(&value, 0, MPI_INT, 0, comm));
    CHECK_EQ(MPI_Ibarrier(comm, &request), MPI_SUCCESS);
    CHECK_REVOKED(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK_REVOKED(MPI_Comm_dup(comm, &made));
    CHECK_REVOKED(MPI_Comm_split(comm, 0, 0, &made));
    CHECK(made == MPI_COMM_NULL);
    CHECK_EQ(MPIX_Comm_revoke(comm), MPI_SUCCESS);
    MPI_Comm_free(&comm);
}

TEST_WITH_RANKS(revoking_ends_what_is_pending_even_if_the_revoker_has_left, 2) {
    MPI_Comm comm = duplicate();
    char* large = scratch(LARGE);
    MPI_Request requests[4];
    MPI_Status statuses[4];
    int value = 0;
    if (world_rank != 0) {
        MPI_Isend(large, LARGE, MPI_CHAR, 0, 0, comm, &requests[0]);
        MPI_Issend(large, 1, MPI_CHAR, (world_rank + 1) % world_size, 1, comm, &requests[1]);
        MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 2, comm, &requests[2]);
        MPI_Ibarrier(comm, &requests[3]);
    }
    if (world_rank == 0) {
        MPIX_Comm_revoke(comm);
    } else {
        CHECK_EQ(error_class(MPI_Waitall(4, requests, statuses)), MPI_ERR_IN_STATUS);
        for (int i = 0; i < 4; i++) CHECK_REVOKED(statuses[i].MPI_ERROR);
    }
    MPI_Comm_free(&comm);
}

/* After enough calls, ranks of one host meet in shared memory. */
TEST_WITH_RANKS(revoking_ends_a_blocking_collective, 2) {
    const int counts[] = {1, LARGE / 8};
    double* values = scratch(LARGE);
    for (int i = 0; i < 4; i++) {
        MPI_Comm comm = duplicate();
        for (int call = 0; call < i / 2 * 20; call++) MPI_Barrier(comm);
        MPI_Barrier(MPI_COMM_WORLD);
        if (world_rank == 1) MPIX_Comm_revoke(comm);
        CHECK_REVOKED(MPI_Allreduce(MPI_IN_PLACE, values, counts[i % 2], MPI_DOUBLE, MPI_SUM, comm));
        MPI_Comm_free(&comm);
    }
}

TEST(agreement_is_the_and_of_all_flags) {
    MPI_Comm comm = duplicate();
    const int all = ~((1 << world_size) - 1);
    for (int revoked = 0; revoked < 2; revoked++) {
        if (revoked && world_rank == 0) MPIX_Comm_revoke(comm);
        int flags[3] = {~(1 << world_rank), world_rank != 0, 7};
        MPI_Request requests[2];
        MPIX_Comm_iagree(comm, &flags[0], &requests[0]);
        MPIX_Comm_iagree(comm, &flags[1], &requests[1]);
        CHECK_EQ(MPIX_Comm_agree(comm, &flags[2]), MPI_SUCCESS);
        CHECK_EQ(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE), MPI_SUCCESS);
        CHECK(flags[0] == all && flags[1] == 0 && flags[2] == 7);
    }
    MPI_Comm_free(&comm);
}

TEST(shrinking_a_revoked_communicator_gives_a_working_one) {
    MPI_Comm comm = duplicate(), shrunk[2];
    MPI_Request request;
    MPIX_Comm_revoke(comm);
    CHECK_EQ(MPIX_Comm_ishrink(comm, &shrunk[0], &request), MPI_SUCCESS);
    CHECK_EQ(MPIX_Comm_shrink(comm, &shrunk[1]), MPI_SUCCESS);
    MPI_Comm_free(&comm);
    CHECK_EQ(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
    for (int i = 0; i < 2; i++) {
        int likeness = MPI_UNEQUAL, count = 1;
        MPI_Comm_compare(shrunk[i], MPI_COMM_WORLD, &likeness);
        CHECK_EQ(likeness, MPI_CONGRUENT);
        CHECK_EQ(MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, shrunk[i]), MPI_SUCCESS);
        CHECK_EQ(count, world_size);
        MPI_Comm_free(&shrunk[i]);
    }
}

TEST_WITH_RANKS(each_group_of_an_intercommunicator_gets_the_others_flags, 2) {
    MPI_Comm inter = odd_against_even(), shrunk;
    int flag = ~(1 << world_rank), expected = ~0, likeness = MPI_UNEQUAL;
    for (int rank = (world_rank + 1) % 2; rank < world_size; rank += 2) expected &= ~(1 << rank);
    if (world_rank == 1) MPIX_Comm_revoke(inter);
    CHECK_REVOKED(MPI_Barrier(inter));
    CHECK_EQ(MPIX_Comm_agree(inter, &flag), MPI_SUCCESS);
    CHECK_EQ(flag, expected);
    CHECK_EQ(MPIX_Comm_shrink(inter, &shrunk), MPI_SUCCESS);
    MPI_Comm_compare(inter, shrunk, &likeness);
    CHECK_EQ(likeness, MPI_CONGRUENT);
    CHECK_EQ(MPI_Barrier(shrunk), MPI_SUCCESS);
    MPI_Comm_free(&shrunk);
    MPI_Comm_free(&inter);
}

TEST(nobody_has_failed) {
    MPI_Group failed, acknowledged;
    int count = -1;
    MPIX_Comm_get_failed(MPI_COMM_WORLD, &failed);
    MPIX_Comm_ack_failed(MPI_COMM_WORLD, world_size, &count);
    MPIX_Comm_failure_ack(MPI_COMM_WORLD);
    MPIX_Comm_failure_get_acked(MPI_COMM_WORLD, &acknowledged);
    CHECK(failed == MPI_GROUP_EMPTY && acknowledged == MPI_GROUP_EMPTY && count == 0);
}

TEST(bad_arguments_are_refused) {
    int count = 0;
    CHECK_RAISES(MPIX_Comm_revoke(MPI_COMM_NULL), MPI_ERR_COMM);
    CHECK_RAISES(MPIX_Comm_agree(MPI_COMM_WORLD, NULL), MPI_ERR_ARG);
    CHECK_RAISES(MPIX_Comm_iagree(MPI_COMM_WORLD, &count, NULL), MPI_ERR_ARG);
    CHECK_RAISES(MPIX_Comm_shrink(MPI_COMM_WORLD, NULL), MPI_ERR_ARG);
    CHECK_RAISES(MPIX_Comm_ack_failed(MPI_COMM_WORLD, -1, &count), MPI_ERR_ARG);
}
