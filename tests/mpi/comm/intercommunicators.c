#include "helpers.h"

/* Appends the ranks of the world from `first` in steps of `stride`, and returns the new count. */
static int append_ranks(int* ranks, int count, int first, int stride) {
    for (int rank = first; rank >= 0 && rank < world_size; rank += stride) ranks[count++] = rank;
    return count;
}

static int other_side(void) { return 1 - world_rank % 2; }

TEST_WITH_RANKS(intercommunicators_and_their_copies_reach_the_other_group, 2) {
    MPI_Comm inter = even_odd_intercomm(), copies[2];
    MPI_Request request;
    int *others = ints(world_size), count = append_ranks(others, 0, other_side(), 2), remote_size;
    MPI_Comm_remote_size(inter, &remote_size);
    CHECK_EQ(remote_size, count);
    CHECK_EQ(size_of(inter), world_size - count);
    CHECK_EQ(rank_in(inter), world_rank / 2);
    check_peers(inter, count, others);
    MPI_Comm_idup(inter, &copies[0], &request);
    MPI_Comm_dup(inter, &copies[1]);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < 2; i++) {
        CHECK_EQ(compared(inter, copies[i]), MPI_CONGRUENT);
        check_peers(copies[i], count, others);
        MPI_Comm_free(&copies[i]);
    }
    CHECK_EQ(compared(inter, MPI_COMM_SELF), MPI_UNEQUAL);
    MPI_Comm_free(&inter);
}

TEST_WITH_RANKS(leaders_may_be_any_rank_and_ignore_user_messages, 2) {
    MPI_Comm half, inter;
    MPI_Request pending;
    int *others = ints(world_size), count = append_ranks(others, 0, other_side(), 2), heard, done;
    MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, 0, &half);
    MPI_Irecv(&heard, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &pending);
    const int leader = size_of(half) - 1;
    MPI_Comm peer_comm = rank_in(half) == leader ? MPI_COMM_WORLD : MPI_COMM_NULL;
    MPI_Intercomm_create(half, leader, peer_comm, others[count - 1], 0, &inter);
    check_peers(inter, count, others);
    MPI_Test(&pending, &done, MPI_STATUS_IGNORE);
    CHECK(!done);
    MPI_Cancel(&pending);
    MPI_Wait(&pending, MPI_STATUS_IGNORE);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
}

TEST_WITH_RANKS(merging_puts_the_high_group_second, 2) {
    MPI_Comm inter = even_odd_intercomm(), merged;
    int* order = ints(world_size);
    const int highs[][2] = {{0, 1}, {7, 0}, {0, 0}, {1, 1}};
    for (int i = 0; i < 4; i++) {
        const int first = highs[i][0] && !highs[i][1];
        append_ranks(order, append_ranks(order, 0, first, 2), 1 - first, 2);
        MPI_Intercomm_merge(inter, highs[i][world_rank % 2], &merged);
        check_peers(merged, world_size, order);
        MPI_Comm_free(&merged);
    }
    MPI_Comm_free(&inter);
}

TEST_WITH_RANKS(splitting_an_intercommunicator_needs_a_colour_on_both_sides, 2) {
    MPI_Comm inter = even_odd_intercomm(), part;
    int* others = ints(world_size);
    const int partner = world_rank ^ 1;
    MPI_Comm_split(inter, world_rank / 2, 0, &part);
    CHECK_EQ(part == MPI_COMM_NULL, partner >= world_size);
    if (part != MPI_COMM_NULL) {
        check_peers(part, 1, &partner);
        MPI_Comm_free(&part);
    }
    const int last = world_size - 1 - ((world_size - 1) % 2 != other_side());
    MPI_Comm_split_type(inter, MPI_COMM_TYPE_SHARED, -world_rank, MPI_INFO_NULL, &part);
    int* hosts = ints(world_size);
    const int host = first_rank_of_host();
    MPI_Allgather(&host, 1, MPI_INT, hosts, 1, MPI_INT, MPI_COMM_WORLD);
    int count = 0, neighbours = 0;
    for (int rank = last; rank >= 0; rank -= 2)
        if (hosts[rank] == host) others[count++] = rank;
    for (int rank = 0; rank < world_size; rank++) neighbours += hosts[rank] == host;
    CHECK_EQ(part == MPI_COMM_NULL, count == 0);
    if (count > 0) check_peers(part, count, others);
    if (neighbours == world_size)
        CHECK_EQ(compared(part, inter), world_size > 2 ? MPI_SIMILAR : MPI_CONGRUENT);
    if (count > 0) MPI_Comm_free(&part);
    MPI_Comm_free(&inter);
}

TEST_WITH_RANKS(creating_from_an_intercommunicator_takes_a_group_of_each_side, 2) {
    MPI_Comm inter = even_odd_intercomm(), part;
    const int own_first = world_rank % 2, other_first = other_side();
    MPI_Group first = group_of_world_ranks(1, &own_first);
    MPI_Comm_create(inter, first, &part);
    CHECK_EQ(part == MPI_COMM_NULL, world_rank >= 2);
    if (part != MPI_COMM_NULL) {
        check_peers(part, 1, &other_first);
        MPI_Comm_free(&part);
    }
    MPI_Comm_create(inter, own_first ? first : MPI_GROUP_EMPTY, &part);
    CHECK(part == MPI_COMM_NULL);
    MPI_Group_free(&first);
    MPI_Comm_free(&inter);
}

TEST_WITH_RANKS(intercommunicator_calls_refuse_bad_input, 2) {
    MPI_Comm inter = even_odd_intercomm(), made, self = MPI_COMM_SELF, world = MPI_COMM_WORLD;
    CHECK_REFUSED(MPI_Intercomm_create(self, 1, world, 0, 0, &made), MPI_ERR_RANK,
                  "local_leader is 1; it must be 0 to 0");
    CHECK_REFUSED(MPI_Intercomm_create(self, 0, world, 99, 0, &made), MPI_ERR_RANK,
                  "remote_leader is 99; it must be 0 to %d", world_size - 1);
    CHECK_REFUSED(MPI_Intercomm_create(self, 0, world, 0, -7, &made), MPI_ERR_TAG, "tag is -7");
    CHECK_REFUSED(MPI_Intercomm_create(self, 0, MPI_COMM_NULL, 0, 0, &made), MPI_ERR_COMM, "peer_comm");
    CHECK_REFUSED(MPI_Intercomm_create(world, 0, world, 0, 0, &made), MPI_ERR_ARG, "must be disjoint");
    CHECK_REFUSED(MPI_Intercomm_merge(world, 0, &made), MPI_ERR_COMM, "must be an intercommunicator");
    CHECK_REFUSED_ON(inter, MPI_Comm_create_group(inter, MPI_GROUP_EMPTY, 0, &made), MPI_ERR_COMM,
                     "must be an intracommunicator");
    CHECK_REFUSED_ON(inter, MPI_Cart_create(inter, 0, NULL, NULL, 0, &made), MPI_ERR_COMM, "comm_old");
    MPI_Comm_free(&inter);
}
