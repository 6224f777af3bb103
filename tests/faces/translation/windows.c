#include "harness.h"

static int* named_attribute(MPI_Win win, int keyval) {
    int *value = NULL, found = 0;
    MPI_Win_get_attr(win, keyval, &value, &found);
    CHECK(found);
    return value;
}

static MPI_Win blamed;
static int raised;

static void note_error(MPI_Win* win, int* code, ...) {
    blamed = *win;
    raised = error_class(*code);
}

TEST(windows_have_the_faces_own_attributes) {
    MPI_Win allocated, dynamic;
    void* base;
    MPI_Win_allocate(8, 4, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &allocated);
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &dynamic);
    const int* first = named_attribute(allocated, MPI_WIN_CREATE_FLAVOR);
    const int* second = named_attribute(dynamic, MPI_WIN_CREATE_FLAVOR);
    CHECK(*first == MPI_WIN_FLAVOR_ALLOCATE && *second == MPI_WIN_FLAVOR_DYNAMIC);
    CHECK_EQ(*named_attribute(allocated, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
    CHECK_EQ(*named_attribute(allocated, MPI_WIN_DISP_UNIT), 4);
    CHECK(named_attribute(allocated, MPI_WIN_BASE) == base);
    MPI_Win_free(&allocated);
    MPI_Win_free(&dynamic);
    CHECK(dynamic == MPI_WIN_NULL);
}

TEST(windows_take_the_faces_own_assertions_and_locks) {
    MPI_Win win;
    MPI_Errhandler handler;
    int own = 0, value = 5, old = -1;
    MPI_Win_create(&own, sizeof own, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_create_errhandler(note_error, &handler);
    MPI_Win_set_errhandler(win, handler);
    MPI_Errhandler_free(&handler);

    CHECK_EQ(MPI_Win_fence(MPI_MODE_NOPRECEDE | MPI_MODE_NOSTORE, win), MPI_SUCCESS);
    CHECK_EQ(MPI_Put(&value, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, win), MPI_SUCCESS);
    CHECK_EQ(MPI_Accumulate(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, win), MPI_SUCCESS);
    CHECK_EQ(MPI_Win_fence(MPI_MODE_NOSUCCEED | MPI_MODE_NOPUT, win), MPI_SUCCESS);
    MPI_Put(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, win);
    CHECK(blamed == win && raised == MPI_ERR_RMA_SYNC);
    CHECK_EQ(error_class(MPI_Win_fence(1 << 20, win)), MPI_ERR_ASSERT);

    CHECK_EQ(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win), MPI_SUCCESS);
    MPI_Fetch_and_op(NULL, &old, MPI_INT, 0, 0, MPI_NO_OP, win);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_unlock(0, win);
    CHECK_EQ(old, 5 * world_size);
    MPI_Win_free(&win);
}
