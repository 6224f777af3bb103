#include <string.h>

#include "windows.h"

static void* attribute(MPI_Win win, int keyval) {
    void* value = NULL;
    int found = 0;
    MPI_Win_get_attr(win, keyval, &value, &found);
    CHECK(found);
    return value;
}

static int has_hint(MPI_Win win, const char* key, const char* expected) {
    MPI_Info info;
    char value[64];
    int length = sizeof value, found = 0;
    MPI_Win_get_info(win, &info);
    MPI_Info_get_string(info, key, &length, value, &found);
    MPI_Info_free(&info);
    return found && strcmp(value, expected) == 0;
}

TEST(predefined_attributes_describe_the_window) {
    const int flavours[] = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_SHARED,
                            MPI_WIN_FLAVOR_DYNAMIC, MPI_WIN_FLAVOR_CREATE};
    FOR_EACH_FLAVOUR(flavour) {
        Window window = open_window(flavour, 3 + world_rank);
        CHECK(attribute(window.win, MPI_WIN_BASE) == (flavour == DYNAMIC ? MPI_BOTTOM : window.own));
        CHECK_EQ(*(MPI_Aint*)attribute(window.win, MPI_WIN_SIZE),
                 flavour == DYNAMIC ? 0 : (3 + world_rank) * sizeof(int));
        CHECK_EQ(*(int*)attribute(window.win, MPI_WIN_DISP_UNIT), 1);
        CHECK_EQ(*(int*)attribute(window.win, MPI_WIN_CREATE_FLAVOR), flavours[flavour]);
        CHECK_EQ(*(int*)attribute(window.win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
        close_window(&window);
    }
}

TEST(a_query_gives_memory_that_is_the_ranks_own_or_none) {
    FOR_EACH_FLAVOUR(flavour) {
        Window window = open_window(flavour, 1);
        window.own[0] = 50 + world_rank;
        meet(&window);
        for (int rank = 0; rank < world_size; rank++) {
            MPI_Aint size = -1;
            int unit = 0, *memory = NULL;
            MPI_Win_shared_query(window.win, rank, &size, &unit, &memory);
            CHECK(size == 0 || (size == sizeof(int) && *memory == 50 + rank));
            if (flavour == SHARED || (rank == world_rank && flavour != DYNAMIC)) CHECK_EQ(size, sizeof(int));
        }
        close_window(&window);
    }
}

TEST(shared_parts_follow_one_another) {
    if (!can_share(__func__)) return;
    MPI_Win win;
    char *own, *first, *part;
    MPI_Aint size, unit;
    MPI_Win_allocate_shared_c(3 * (MPI_Aint)world_rank, 1 + world_rank, MPI_INFO_NULL, MPI_COMM_WORLD, &own,
                              &win);
    MPI_Win_shared_query_c(win, MPI_PROC_NULL, &size, &unit, &first);
    CHECK_EQ(size, world_size > 1 ? 3 : 0);
    for (int rank = 1; rank < world_size; rank++) {
        MPI_Win_shared_query_c(win, rank, &size, &unit, &part);
        CHECK(size == 3 * (MPI_Aint)rank && unit == 1 + rank && part == first + 3 * rank * (rank - 1) / 2);
        CHECK(rank != world_rank || part == own);
    }
    CHECK(has_hint(win, "alloc_shared_noncontig", "false"));
    MPI_Win_free(&win);
}

TEST(allocated_memory_is_aligned_as_asked) {
    if (!can_share(__func__)) return;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "1048576");
    MPI_Info_set(info, "alloc_shared_noncontig", "true");
    MPI_Win wins[2];
    char* memory[2];
    MPI_Win_allocate_c(5, 1, info, MPI_COMM_WORLD, &memory[0], &wins[0]);
    MPI_Win_allocate_shared(5, 1, info, MPI_COMM_WORLD, &memory[1], &wins[1]);
    MPI_Info_free(&info);
    for (int i = 0; i < 2; i++) {
        CHECK_EQ((uintptr_t)memory[i] % 1048576, 0);
        CHECK(has_hint(wins[i], "mpi_minimum_memory_alignment", "1048576"));
        CHECK(has_hint(wins[i], "alloc_shared_noncontig", "true"));
        MPI_Win_free(&wins[i]);
    }
}

TEST(an_empty_part_among_gaps_has_no_address) {
    if (!can_share(__func__)) return;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "alloc_shared_noncontig", "true");
    MPI_Win win;
    void *own, *first;
    MPI_Aint size;
    int unit;
    MPI_Win_allocate_shared(world_rank, 1, info, MPI_COMM_WORLD, &own, &win);
    MPI_Info_free(&info);
    MPI_Win_shared_query(win, 0, &size, &unit, &first);
    CHECK(size == 0 && first == NULL && (own == NULL) == (world_rank == 0));
    MPI_Win_free(&win);
}

TEST(displacements_are_in_the_targets_units_and_ranks_in_the_windows_group) {
    MPI_Comm reversed;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, &reversed);
    int* own = scratch((world_size + 1) * sizeof(int));
    MPI_Win win;
    MPI_Win_create_c(own, (MPI_Aint)sizeof(int) * (world_size + 1), (MPI_Aint)sizeof(int) * (world_rank + 1),
                     MPI_INFO_NULL, reversed, &win);
    MPI_Comm_free(&reversed);
    const int value = 7 + world_rank;
    MPI_Win_fence(0, win);
    MPI_Put(&value, 1, MPI_INT, world_size - 1 - next_rank(), 1, 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    CHECK_EQ(own[world_rank + 1], 7 + previous_rank());
    MPI_Win_free(&win);
}

TEST(hints_and_names_are_kept) {
    Window window = open_window(CREATED, 1);
    CHECK(has_hint(window.win, "accumulate_ordering", "rar,raw,war,waw"));
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "accumulate_ordering", "rar,waw");
    MPI_Info_set(info, "no_locks", "perhaps");
    MPI_Win_set_info(window.win, info);
    MPI_Info_free(&info);
    CHECK(has_hint(window.win, "accumulate_ordering", "rar,waw") &&
          has_hint(window.win, "no_locks", "false"));

    char name[MPI_MAX_OBJECT_NAME];
    int length = -1;
    MPI_Win_get_name(window.win, name, &length);
    CHECK_EQ(length, 0);
    MPI_Win_set_name(window.win, "halo  ");
    MPI_Win_get_name(window.win, name, &length);
    CHECK(strcmp(name, "halo") == 0 && length == 4);
    MPI_Win_get_name(MPI_WIN_NULL, name, &length);
    CHECK(strcmp(name, "MPI_WIN_NULL") == 0);
    close_window(&window);
}

static int count_deletion(MPI_Win win, int keyval, void* value, void* expected_win) {
    (void)keyval;
    CHECK(win == *(MPI_Win*)expected_win);
    ++*(int*)value;
    return MPI_SUCCESS;
}

TEST(attributes_are_deleted_with_their_window) {
    Window window = open_window(ALLOCATED, 1);
    MPI_Win handle = window.win;
    int keyval, deletions = 0, found = 1;
    void* value;
    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, count_deletion, &keyval, &handle);
    MPI_Win_set_attr(window.win, keyval, &deletions);
    CHECK(attribute(window.win, keyval) == &deletions);
    MPI_Win_delete_attr(window.win, keyval);
    MPI_Win_get_attr(window.win, keyval, &value, &found);
    CHECK(!found && deletions == 1);
    MPI_Win_set_attr(window.win, keyval, &deletions);
    MPI_Win_free_keyval(&keyval);
    CHECK_EQ(keyval, MPI_KEYVAL_INVALID);
    close_window(&window);
    CHECK_EQ(deletions, 2);
}
