#include "windows.h"

#include <stdio.h>
#include <string.h>

int can_share(const char* what) {
    MPI_Comm host;
    int size;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &size);
    MPI_Comm_free(&host);
    if (size != world_size && world_rank == 0)
        printf("skipped the shared window of %s: it needs one host\n", what);
    return size == world_size;
}

static int has_heap_memory(Flavour flavour) { return flavour == ON_HEAP && world_rank != 2; }

Window open_window(Flavour flavour, size_t ints) {
    const MPI_Aint bytes = (MPI_Aint)(ints * sizeof(int));
    Window window = {MPI_WIN_NULL, flavour, NULL, scratch(world_size * sizeof(MPI_Aint))};
    if (flavour == CREATED || flavour == ON_HEAP) {
        if (has_heap_memory(flavour))
            MPI_Alloc_mem(bytes, MPI_INFO_NULL, &window.own);
        else
            window.own = scratch(bytes);
        MPI_Win_create(window.own, bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.win);
    } else if (flavour == ALLOCATED) {
        MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.own, &window.win);
    } else if (flavour == SHARED) {
        MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.own, &window.win);
    } else {
        window.own = scratch(bytes);
        MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window.win);
        MPI_Win_attach(window.win, window.own, bytes);
        MPI_Get_address(window.own, &window.starts[world_rank]);
        MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, window.starts, 1, MPI_AINT, MPI_COMM_WORLD);
    }
    memset(window.own, 0, bytes);
    meet(&window);
    return window;
}

void close_window(Window* window) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (window->flavour == DYNAMIC) MPI_Win_detach(window->win, window->own);
    MPI_Win_free(&window->win);
    CHECK(window->win == MPI_WIN_NULL);
    if (has_heap_memory(window->flavour)) MPI_Free_mem(window->own);
}

MPI_Aint at(const Window* window, int rank, size_t index) {
    return window->starts[rank] + (MPI_Aint)(index * sizeof(int));
}

void meet(const Window* window) {
    MPI_Win_sync(window->win);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(window->win);
}

int next_rank(void) { return (world_rank + 1) % world_size; }
int previous_rank(void) { return (world_rank + world_size - 1) % world_size; }

MPI_Group group_of(int rank) {
    MPI_Group world, one;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &rank, &one);
    MPI_Group_free(&world);
    return one;
}
