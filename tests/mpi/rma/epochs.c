#include <time.h>

#include "windows.h"

/* Writers raise two ints one after the other, and readers must never see them differ. */
TEST(locks_exclude) {
    enum { TURNS = 30 };
    FOR_EACH_FLAVOUR(flavour) {
        Window window = open_window(flavour, 2);
        const int target = world_size - 1;
        for (int turn = 0; turn < TURNS; turn++) {
            const int role = (turn + world_rank) % 3;
            if (role == 0)
                MPI_Win_lock_all(0, window.win);
            else
                MPI_Win_lock(role == 1 ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, target, 0, window.win);
            int seen[2];
            MPI_Get(seen, 2, MPI_INT, target, at(&window, target, 0), 2, MPI_INT, window.win);
            MPI_Win_flush(target, window.win);
            CHECK_EQ(seen[0], seen[1]);
            const int next = seen[0] + 1;
            for (int i = 0; i < 2 && role == 2; i++) {
                MPI_Put(&next, 1, MPI_INT, target, at(&window, target, i), 1, MPI_INT, window.win);
                if (i == 0) MPI_Win_flush(target, window.win);
            }
            if (role == 0)
                MPI_Win_unlock_all(window.win);
            else
                MPI_Win_unlock(target, window.win);
        }
        meet(&window);
        if (world_rank == target) CHECK_EQ(window.own[1], world_size * TURNS / 3);
        close_window(&window);
    }
}

TEST(shared_locks_are_held_together) {
    FOR_EACH_FLAVOUR(flavour) {
        Window window = open_window(flavour, 1);
        CHECK_EQ(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.win), MPI_SUCCESS);
        MPI_Barrier(MPI_COMM_WORLD);
        CHECK_EQ(MPI_Win_unlock(0, window.win), MPI_SUCCESS);
        close_window(&window);
    }
}

TEST(an_origin_waits_for_the_post) {
    FOR_EACH_FLAVOUR(flavour) {
        Window window = open_window(flavour, 1);
        MPI_Group target = group_of(next_rank()), origin = group_of(previous_rank());
        for (int round = 1; round <= 10; round++) {
            const int value = 100 * round + world_rank;
            MPI_Win_start(target, 0, window.win);
            if (world_rank == round % world_size) nanosleep(&(struct timespec){.tv_nsec = 500000}, NULL);
            window.own[0] = -1;
            MPI_Win_post(origin, 0, window.win);
            MPI_Put(&value, 1, MPI_INT, next_rank(), at(&window, next_rank(), 0), 1, MPI_INT, window.win);
            MPI_Win_complete(window.win);
            for (int over = 0; !over;) MPI_Win_test(window.win, &over);
            CHECK_EQ(window.own[0], 100 * round + previous_rank());
        }
        MPI_Group_free(&target);
        MPI_Group_free(&origin);
        close_window(&window);
    }
}

TEST(a_test_is_false_until_the_origin_completes) {
    Window window = open_window(ALLOCATED, 1);
    MPI_Group target = group_of(next_rank()), origin = group_of(previous_rank());
    int over = -1;
    MPI_Win_post(origin, MPI_MODE_NOCHECK, window.win);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_start(target, MPI_MODE_NOCHECK, window.win);
    MPI_Win_test(window.win, &over);
    CHECK_EQ(over, 0);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_complete(window.win);
    CHECK_EQ(MPI_Win_wait(window.win), MPI_SUCCESS);
    MPI_Group_free(&target);
    MPI_Group_free(&origin);
    close_window(&window);
}

/* Rank 0 makes no MPI call until every other rank has been through a whole epoch, and more. It looks
 * at a second window for that, which has loads and stores alone. */
TEST_WITH_RANKS(a_computing_target_holds_nobody_up, 2) {
    enum { INTS = 50000 };
    if (!can_share(__func__)) return;
    FOR_EACH_FLAVOUR(flavour) {
        Window window = open_window(flavour, INTS + 1), signals = open_window(SHARED, 1);
        if (world_rank == 0) {
            const time_t deadline = time(NULL) + 60;
            for (int rank = 1; rank < world_size; rank++)
                while (!__atomic_load_n(signals.own + rank, __ATOMIC_ACQUIRE)) {
                    CHECK(time(NULL) < deadline);
                    nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
                }
        } else {
            int* data = scratch(INTS * sizeof(int));
            const int one = 1;
            int turn = -1;
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.win);
            MPI_Fetch_and_op(&one, &turn, MPI_INT, 0, at(&window, 0, INTS), MPI_SUM, window.win);
            MPI_Get(data, INTS, MPI_INT, 0, at(&window, 0, 0), INTS, MPI_INT, window.win);
            MPI_Win_flush(0, window.win);
            for (int i = 0; i < INTS; i++) CHECK_EQ(data[i]++, turn);
            MPI_Put(data, INTS, MPI_INT, 0, at(&window, 0, 0), INTS, MPI_INT, window.win);
            MPI_Win_unlock(0, window.win);
            __atomic_store_n(signals.own, 1, __ATOMIC_RELEASE);
        }
        meet(&window);
        if (world_rank == 0) CHECK(window.own[0] == world_size - 1 && window.own[INTS] == world_size - 1);
        close_window(&signals);
        close_window(&window);
    }
}

TEST(many_gets_may_be_outstanding) {
    enum { GETS = 5000 };
    Window window = open_window(DYNAMIC, GETS);
    int* got = scratch(GETS * sizeof(int));
    for (int i = 0; i < GETS; i++) window.own[i] = i + world_rank;
    MPI_Win_fence(0, window.win);
    for (int i = 0; i < GETS; i++)
        MPI_Get(&got[i], 1, MPI_INT, next_rank(), at(&window, next_rank(), i), 1, MPI_INT, window.win);
    MPI_Win_fence(0, window.win);
    for (int i = 0; i < GETS; i++) CHECK_EQ(got[i], i + next_rank());
    close_window(&window);
}

TEST(large_count_forms_move_data) {
    Window window = open_window(CREATED, 4);
    const MPI_Win win = window.win;
    const int target = next_rank(), three = 3;
    const MPI_Aint size = sizeof(int);
    int got[4] = {0};
    MPI_Request requests[2];
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, win);
    MPI_Put_c(&three, 1, MPI_INT, target, 0, 1, MPI_INT, win);
    MPI_Rput_c(&three, 1, MPI_INT, target, size, 1, MPI_INT, win, &requests[0]);
    MPI_Accumulate_c(&three, 1, MPI_INT, target, 2 * size, 1, MPI_INT, MPI_SUM, win);
    MPI_Raccumulate_c(&three, 1, MPI_INT, target, 3 * size, 1, MPI_INT, MPI_SUM, win, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Win_flush(target, win);
    MPI_Get_c(&got[0], 1, MPI_INT, target, 0, 1, MPI_INT, win);
    MPI_Rget_c(&got[1], 1, MPI_INT, target, size, 1, MPI_INT, win, &requests[0]);
    MPI_Get_accumulate_c(&three, 1, MPI_INT, &got[2], 1, MPI_INT, target, 2 * size, 1, MPI_INT, MPI_SUM, win);
    MPI_Rget_accumulate_c(&three, 1, MPI_INT, &got[3], 1, MPI_INT, target, 3 * size, 1, MPI_INT, MPI_PROD,
                          win, &requests[1]);
    MPI_Request_free(&requests[0]);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    MPI_Win_unlock(target, win);
    meet(&window);
    for (int i = 0; i < 4; i++) CHECK_EQ(got[i], 3);
    CHECK(window.own[2] == 6 && window.own[3] == 9);
    close_window(&window);
}
