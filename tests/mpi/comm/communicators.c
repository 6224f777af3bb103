#include "helpers.h"

static void check_like_world(MPI_Comm comm) {
    int* everyone = ints(world_size);
    for (int rank = 0; rank < world_size; rank++) everyone[rank] = rank;
    CHECK_EQ(compared(comm, MPI_COMM_WORLD), MPI_CONGRUENT);
    check_peers(comm, world_size, everyone);
}

static void check_hint(MPI_Comm comm, const char* key, const char* expected) {
    MPI_Info info;
    char value[64];
    int flag;
    MPI_Comm_get_info(comm, &info);
    MPI_Info_get(info, key, sizeof value - 1, value, &flag);
    CHECK(expected ? flag && strcmp(value, expected) == 0 : !flag);
    MPI_Info_free(&info);
}

TEST(duplicates_match_messages_apart) {
    MPI_Comm copy;
    MPI_Request sends[2];
    int values[] = {1, 2}, heard;
    const int next = (world_rank + 1) % world_size;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Isend(&values[0], 1, MPI_INT, next, 0, MPI_COMM_WORLD, &sends[0]);
    MPI_Isend(&values[1], 1, MPI_INT, next, 0, copy, &sends[1]);
    MPI_Recv(&heard, 1, MPI_INT, MPI_ANY_SOURCE, 0, copy, MPI_STATUS_IGNORE);
    CHECK_EQ(heard, 2);
    MPI_Recv(&heard, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_EQ(heard, 1);
    MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);
    CHECK_EQ(compared(copy, copy), MPI_IDENT);
    MPI_Comm_free(&copy);
    CHECK(copy == MPI_COMM_NULL);
}

TEST(members_need_not_agree_on_contexts) {
    MPI_Comm* own = scratch(sizeof(MPI_Comm) * world_size);
    MPI_Comm copy;
    for (int i = 0; i < world_rank; i++) MPI_Comm_dup(MPI_COMM_SELF, &own[i]);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    check_like_world(copy);
    MPI_Comm_free(&copy);
    for (int i = 0; i < world_rank; i++) MPI_Comm_free(&own[i]);
}

TEST_WITH_RANKS(idup_returns_before_the_others_call_it, 2) {
    MPI_Comm parent, copies[2];
    MPI_Request requests[2];
    MPI_Comm_dup(MPI_COMM_WORLD, &parent);
    if (world_rank == 1) MPI_Recv(NULL, 0, MPI_INT, 0, 0, parent, MPI_STATUS_IGNORE);
    MPI_Comm_idup(parent, &copies[0], &requests[0]);
    MPI_Comm_idup_with_info(parent, MPI_INFO_NULL, &copies[1], &requests[1]);
    if (world_rank == 0) MPI_Ssend(NULL, 0, MPI_INT, 1, 0, parent);
    MPI_Comm_free(&parent);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < 2; i++) {
        check_like_world(copies[i]);
        MPI_Comm_free(&copies[i]);
    }
}

TEST(a_freed_communicator_lasts_for_its_requests) {
    MPI_Comm copy;
    MPI_Request requests[2];
    int heard = -1;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Irecv(&heard, 1, MPI_INT, MPI_ANY_SOURCE, 0, copy, &requests[0]);
    MPI_Send_init(&world_rank, 1, MPI_INT, (world_rank + 1) % world_size, 0, copy, &requests[1]);
    MPI_Comm_free(&copy);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Start(&requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[1]);
    CHECK_EQ(heard, (world_rank + world_size - 1) % world_size);
}

TEST(split_and_create_match_a_model) {
    enum { KEYS = 3 };
    int *colours = ints(world_size), *keys = ints(world_size), *mates = ints(world_size);
    for (int round = 0; round < 30; round++) {
        for (int rank = 0; rank < world_size; rank++) {
            colours[rank] = shared_random(4) == 0 ? MPI_UNDEFINED : (int)shared_random(2) * 1000000;
            keys[rank] = (int)shared_random(KEYS) - 1;
        }
        const int colour = colours[world_rank];
        int count = 0;
        for (int key = -1; key < KEYS - 1 && colour != MPI_UNDEFINED; key++)
            for (int rank = 0; rank < world_size; rank++)
                if (colours[rank] == colour && keys[rank] == key) mates[count++] = rank;

        MPI_Comm made[3];
        MPI_Group group = group_of_world_ranks(count, mates);
        MPI_Comm_split(MPI_COMM_WORLD, colour, keys[world_rank], &made[0]);
        MPI_Comm_create(MPI_COMM_WORLD, group, &made[1]);
        MPI_Comm_create_group(MPI_COMM_WORLD, group, round, &made[2]);
        MPI_Group_free(&group);
        for (int i = 0; i < 3; i++) {
            CHECK_EQ(made[i] == MPI_COMM_NULL, count == 0);
            if (count == 0) continue;
            CHECK_EQ(mates[rank_in(made[i])], world_rank);
            check_peers(made[i], count, mates);
            MPI_Comm_free(&made[i]);
        }
    }
}

TEST_WITH_RANKS(comparison_sees_order_and_membership, 2) {
    MPI_Comm reversed;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, &reversed);
    CHECK_EQ(compared(reversed, MPI_COMM_WORLD), MPI_SIMILAR);
    CHECK_EQ(compared(reversed, MPI_COMM_SELF), MPI_UNEQUAL);
    MPI_Comm_free(&reversed);
}

TEST(split_type_joins_the_ranks_of_one_host) {
    const int colour = first_rank_of_host();
    MPI_Comm model;
    MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2 ? MPI_UNDEFINED : colour, -world_rank, &model);
    MPI_Comm host;
    MPI_Info info;
    MPI_Comm_split_type(MPI_COMM_WORLD, world_rank % 2 ? MPI_UNDEFINED : MPI_COMM_TYPE_SHARED, -world_rank,
                        MPI_INFO_NULL, &host);
    CHECK_EQ(host == MPI_COMM_NULL, world_rank % 2);
    if (host != MPI_COMM_NULL) {
        CHECK_EQ(compared(host, model), MPI_CONGRUENT);
        MPI_Comm_free(&model);
        MPI_Comm_free(&host);
    }
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_hw_resource_type", "mpi_shared_memory");
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_RESOURCE_GUIDED, 0, info, &host);
    MPI_Comm_split(MPI_COMM_WORLD, colour, 0, &model);
    CHECK_EQ(compared(host, model), MPI_CONGRUENT);
    if (size_of(host) == world_size) check_like_world(host);
    MPI_Comm_free(&model);
    check_hint(host, "mpi_hw_resource_type", "mpi_shared_memory");
    MPI_Comm_free(&host);
    MPI_Info_free(&info);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_GUIDED, 0, MPI_INFO_NULL, &host);
    CHECK(host == MPI_COMM_NULL);
}

TEST(hints_are_kept_when_known_and_never_inherited) {
    MPI_Comm hinted, copy;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_no_any_tag", "true");
    MPI_Info_set(info, "colour", "blue");
    MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &hinted);
    check_hint(hinted, "colour", NULL);
    check_hint(hinted, "mpi_assert_exact_length", "false");
    MPI_Info_delete(info, "mpi_assert_no_any_tag");
    MPI_Info_set(info, "mpi_assert_exact_length", "true");
    MPI_Comm_set_info(hinted, info);
    check_hint(hinted, "mpi_assert_no_any_tag", "true");
    check_hint(hinted, "mpi_assert_exact_length", "true");
    MPI_Comm_dup(hinted, &copy);
    check_hint(copy, "mpi_assert_no_any_tag", "false");
    MPI_Comm_free(&copy);
    MPI_Comm_free(&hinted);
    MPI_Info_free(&info);
}

static void check_name(MPI_Comm comm, const char* expected) {
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Comm_get_name(comm, name, &length);
    CHECK(strcmp(name, expected) == 0);
    CHECK_EQ(length, strlen(expected));
}

TEST(names_lose_trailing_spaces_and_are_cut_to_fit) {
    MPI_Comm copy;
    char longest[MPI_MAX_OBJECT_NAME + 9] = "";
    check_name(MPI_COMM_WORLD, "MPI_COMM_WORLD");
    check_name(MPI_COMM_SELF, "MPI_COMM_SELF");
    check_name(MPI_COMM_NULL, "MPI_COMM_NULL");
    MPI_Comm_dup(MPI_COMM_SELF, &copy);
    check_name(copy, "");
    MPI_Comm_set_name(copy, " halo  ");
    check_name(copy, " halo");
    memset(longest, 'x', sizeof longest - 1);
    MPI_Comm_set_name(copy, longest);
    longest[MPI_MAX_OBJECT_NAME - 1] = '\0';
    check_name(copy, longest);
    MPI_Comm_free(&copy);
}

TEST(a_launched_job_has_no_parent) {
    MPI_Comm parent = MPI_COMM_WORLD;
    MPI_Comm_get_parent(&parent);
    CHECK(parent == MPI_COMM_NULL);
}

TEST(communicator_calls_refuse_bad_input) {
    MPI_Comm made, world = MPI_COMM_WORLD;
    MPI_Group everyone;
    int number;
    MPI_Comm_group(world, &everyone);
    CHECK_REFUSED(MPI_Comm_split(world, -2, 0, &made), MPI_ERR_ARG, "color is -2; it must be 0 or more");
    CHECK(made == MPI_COMM_NULL);
    CHECK_REFUSED(MPI_Comm_split_type(world, 77, 0, MPI_INFO_NULL, &made), MPI_ERR_ARG, "split_type is 77");
    CHECK_REFUSED(MPI_Comm_create_group(world, everyone, -5, &made), MPI_ERR_TAG, "tag is -5; it must be 0");
    CHECK_REFUSED(MPI_Comm_create(world, MPI_GROUP_NULL, &made), MPI_ERR_GROUP, "group");
    if (world_size > 1)
        CHECK_REFUSED(MPI_Comm_create(MPI_COMM_SELF, everyone, &made), MPI_ERR_GROUP, "not a member of comm");
    CHECK_REFUSED(MPI_Comm_dup(world, NULL), MPI_ERR_ARG, "newcomm is a null pointer");
    CHECK_REFUSED(MPI_Comm_dup(MPI_COMM_NULL, &made), MPI_ERR_COMM, "MPI_COMM_NULL");
    CHECK_REFUSED(MPI_Comm_free(&world), MPI_ERR_COMM, "MPI_COMM_WORLD, which cannot be freed");
    CHECK_REFUSED(MPI_Comm_set_name(world, NULL), MPI_ERR_ARG, "comm_name");
    CHECK_REFUSED(MPI_Comm_remote_size(world, &number), MPI_ERR_COMM, "must be an intercommunicator");
    MPI_Comm_dup(world, &made);
    MPI_Comm stale = made;
    MPI_Comm_free(&made);
    MPI_Comm_dup(world, &made);
    CHECK_REFUSED(MPI_Comm_rank(stale, &number), MPI_ERR_COMM, "comm");
    CHECK_REFUSED(MPI_Comm_free(&stale), MPI_ERR_COMM, "comm");
    MPI_Comm_free(&made);
    MPI_Group_free(&everyone);
}

TEST_WITH_RANKS(create_refuses_members_that_disagree, 2) {
    MPI_Comm made;
    int pair[] = {world_rank, 1 - world_rank};
    MPI_Group group = group_of_world_ranks(world_rank < 2 ? 2 : 0, pair);
    if (world_rank < 2)
        CHECK_REFUSED(MPI_Comm_create(MPI_COMM_WORLD, group, &made), MPI_ERR_GROUP, "the same group");
    else
        MPI_Comm_create(MPI_COMM_WORLD, group, &made);
    CHECK(made == MPI_COMM_NULL);
    MPI_Group_free(&group);
}
