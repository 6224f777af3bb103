#include "helpers.h"

int rank_in(MPI_Comm comm) {
    int rank = -1;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

int size_of(MPI_Comm comm) {
    int size = -1;
    MPI_Comm_size(comm, &size);
    return size;
}

int compared(MPI_Comm first, MPI_Comm second) {
    int result = -1;
    MPI_Comm_compare(first, second, &result);
    return result;
}

int* ints(int count) { return scratch(sizeof(int) * count); }

MPI_Group group_of_world_ranks(int count, const int* ranks) {
    MPI_Group world, group;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, count, ranks, &group);
    MPI_Group_free(&world);
    return group;
}

void check_and_free_group(MPI_Group group, int count, const int* world_ranks) {
    MPI_Group world;
    int size, own, expected_own = MPI_UNDEFINED;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_size(group, &size);
    CHECK_EQ(size, count);
    for (int rank = 0; rank < count; rank++) {
        int translated;
        MPI_Group_translate_ranks(group, 1, &rank, world, &translated);
        CHECK_EQ(translated, world_ranks[rank]);
        if (translated == world_rank) expected_own = rank;
    }
    MPI_Group_rank(group, &own);
    CHECK_EQ(own, expected_own);
    CHECK(count > 0 || group == MPI_GROUP_EMPTY);
    MPI_Group_free(&group);
    CHECK(group == MPI_GROUP_NULL);
    MPI_Group_free(&world);
}

void check_peers(MPI_Comm comm, int count, const int* world_ranks) {
    MPI_Group group;
    int inter;
    MPI_Comm_test_inter(comm, &inter);
    (inter ? MPI_Comm_remote_group : MPI_Comm_group)(comm, &group);
    check_and_free_group(group, count, world_ranks);
    MPI_Request* sends = scratch(sizeof(MPI_Request) * count);
    for (int peer = 0; peer < count; peer++) MPI_Isend(&world_rank, 1, MPI_INT, peer, 5, comm, &sends[peer]);
    for (int peer = 0; peer < count; peer++) {
        int heard = -1;
        MPI_Recv(&heard, 1, MPI_INT, peer, 5, comm, MPI_STATUS_IGNORE);
        CHECK_EQ(heard, world_ranks[peer]);
    }
    MPI_Waitall(count, sends, MPI_STATUSES_IGNORE);
    MPI_Barrier(comm);
}

MPI_Comm even_odd_intercomm(void) {
    MPI_Comm half, inter;
    MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - world_rank % 2, 9, &inter);
    MPI_Comm_free(&half);
    return inter;
}

int first_rank_of_host(void) {
    int first = -1;
    for (int rank = 0; rank < world_size; rank++) {
        char own[MPI_MAX_PROCESSOR_NAME] = "", theirs[MPI_MAX_PROCESSOR_NAME];
        int length;
        MPI_Get_processor_name(own, &length);
        memcpy(theirs, own, sizeof own);
        MPI_Bcast(theirs, sizeof theirs, MPI_CHAR, rank, MPI_COMM_WORLD);
        if (first < 0 && strcmp(own, theirs) == 0) first = rank;
    }
    return first;
}
