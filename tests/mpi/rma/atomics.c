#include <pthread.h>

#include "windows.h"

enum { TURNS = 100, THREADS = 3 };

/* Each ticket from 0 up is drawn exactly once, whether by adding, by swapping or in a vector. */
TEST(tickets_are_drawn_once) {
    FOR_EACH_FLAVOUR(flavour) {
        Window window = open_window(flavour, 3);
        const MPI_Aint place = at(&window, 0, 0);
        const int ones[] = {1, 1, 1};
        int* drawn = scratch((size_t)TURNS * world_size * sizeof(int));
        MPI_Win_lock_all(0, window.win);
        for (int turn = 0; turn < TURNS; turn++) {
            int old[3] = {0};
            if (turn % 10 == 0) {
                int guess;
                do {
                    guess = old[0];
                    const int next = guess + 1;
                    MPI_Compare_and_swap(&next, &guess, old, MPI_INT, 0, place, window.win);
                    MPI_Win_flush(0, window.win);
                } while (old[0] != guess);
            } else if (turn % 2) {
                MPI_Fetch_and_op(ones, old, MPI_INT, 0, place, MPI_SUM, window.win);
            } else {
                MPI_Get_accumulate(ones, 3, MPI_INT, old, 3, MPI_INT, 0, place, 3, MPI_INT, MPI_SUM,
                                   window.win);
            }
            MPI_Win_flush_local_all(window.win);
            CHECK(old[0] >= 0 && old[0] < TURNS * world_size);
            drawn[old[0]]++;
        }
        MPI_Win_unlock_all(window.win);
        MPI_Allreduce(MPI_IN_PLACE, drawn, TURNS * world_size, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        for (int ticket = 0; ticket < TURNS * world_size; ticket++) CHECK_EQ(drawn[ticket], 1);
        close_window(&window);
    }
}

/* More bytes than an origin may leave unanswered, so it must also wait for room. */
TEST(accumulates_of_one_origin_keep_their_order) {
    enum { INTS = 300000 };
    FOR_EACH_FLAVOUR(flavour) {
        Window window = open_window(flavour, INTS);
        const int target = next_rank();
        const MPI_Aint last = at(&window, target, INTS - 1);
        int *large = scratch(INTS * sizeof(int)), *seen = scratch(INTS * sizeof(int));
        for (int i = 0; i < INTS; i++) large[i] = i;
        const int five = 5;
        int before = -1;
        MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window.win);
        MPI_Accumulate(large, INTS, MPI_INT, target, at(&window, target, 0), INTS, MPI_INT, MPI_REPLACE,
                       window.win);
        MPI_Accumulate(&five, 1, MPI_INT, target, last, 1, MPI_INT, MPI_PROD, window.win);
        MPI_Get_accumulate(NULL, 0, MPI_DATATYPE_NULL, seen, INTS, MPI_INT, target, at(&window, target, 0),
                           INTS, MPI_INT, MPI_NO_OP, window.win);
        MPI_Fetch_and_op(&five, &before, MPI_INT, target, last, MPI_REPLACE, window.win);
        MPI_Win_unlock(target, window.win);
        for (int i = 0; i < INTS - 1; i++) CHECK_EQ(seen[i], i);
        CHECK_EQ(seen[INTS - 1], 5 * (INTS - 1));
        CHECK_EQ(before, 5 * (INTS - 1));
        meet(&window);
        CHECK_EQ(window.own[INTS - 1], 5);
        close_window(&window);
    }
}

/* Six bytes with a gap, so frames and staging end within elements. */
TEST(pairs_are_accumulated_whole) {
    enum { PAIRS = 15000 };
    typedef struct {
        short value;
        int index;
    } Pair;
    FOR_EACH_FLAVOUR(flavour) {
        Window window = open_window(flavour, PAIRS * sizeof(Pair) / sizeof(int));
        Pair *mine = scratch(PAIRS * sizeof(Pair)), *old = scratch(PAIRS * sizeof(Pair));
        for (int i = 0; i < PAIRS; i++)
            mine[i] = (Pair){(short)(1 + (i + world_rank) % world_size), world_rank};
        MPI_Win_fence(0, window.win);
        MPI_Get_accumulate(mine, PAIRS, MPI_SHORT_INT, old, PAIRS, MPI_SHORT_INT, 0, at(&window, 0, 0), PAIRS,
                           MPI_SHORT_INT, MPI_MAXLOC, window.win);
        MPI_Win_fence(0, window.win);
        const Pair* best = (const Pair*)window.own;
        for (int i = 0; i < PAIRS; i++) {
            CHECK(old[i].value == 0 || old[i].value == 1 + (i + old[i].index) % world_size);
            if (world_rank == 0)
                CHECK(best[i].value == world_size && (i + best[i].index) % world_size == world_size - 1);
        }
        close_window(&window);
    }
}

TEST(elements_beyond_the_origins_are_only_fetched) {
    Window window = open_window(CREATED, 3);
    for (int i = 0; i < 3; i++) window.own[i] = 10 + i;
    const int one = 1;
    int old[3] = {0};
    MPI_Win_fence(0, window.win);
    MPI_Get_accumulate(&one, 1, MPI_INT, old, 3, MPI_INT, next_rank(), 0, 3, MPI_INT, MPI_SUM, window.win);
    MPI_Win_fence(0, window.win);
    CHECK(old[0] == 10 && old[1] == 11 && old[2] == 12);
    CHECK(window.own[0] == 11 && window.own[1] == 11 && window.own[2] == 12);
    close_window(&window);
}

/* Each call has a type of its own, so threads keep replacing the one that the target holds. */
static void* add_with_gaps(void* argument) {
    const Window* window = argument;
    const int ones[] = {1, 1};
    for (int turn = 0; turn < TURNS / 2; turn++) {
        MPI_Datatype apart;
        MPI_Type_vector(2, 1, 2 + turn % 2, MPI_INT, &apart);
        MPI_Type_commit(&apart);
        MPI_Accumulate(ones, 2, MPI_INT, next_rank(), at(window, next_rank(), 0), 1, apart, MPI_SUM,
                       window->win);
        MPI_Type_free(&apart);
        MPI_Win_flush_all(window->win);
    }
    return NULL;
}

TEST(threads_share_an_epoch) {
    int level;
    MPI_Query_thread(&level);
    FOR_EACH_FLAVOUR(flavour) {
        Window window = open_window(flavour, 4);
        pthread_t threads[THREADS];
        MPI_Win_lock_all(MPI_MODE_NOCHECK, window.win);
        if (level == MPI_THREAD_MULTIPLE) {
            for (int i = 0; i < THREADS; i++)
                CHECK_EQ(pthread_create(&threads[i], NULL, add_with_gaps, &window), 0);
            for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
        } else {
            for (int i = 0; i < THREADS; i++) add_with_gaps(&window);
        }
        MPI_Win_unlock_all(window.win);
        meet(&window);
        CHECK_EQ(window.own[0], THREADS * TURNS / 2);
        CHECK_EQ(window.own[1], 0);
        CHECK_EQ(window.own[2], THREADS * TURNS / 4);
        CHECK_EQ(window.own[3], THREADS * TURNS / 4);
        close_window(&window);
    }
}
