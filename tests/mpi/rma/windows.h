/* A window of zeroed ints over the world, of any flavour. */
#ifndef HAWSER_TESTS_RMA_WINDOWS_H
#define HAWSER_TESTS_RMA_WINDOWS_H

#include "harness.h"

/* ON_HEAP is created over memory from MPI_Alloc_mem, except at rank 2. */
typedef enum { CREATED, ALLOCATED, SHARED, DYNAMIC, ON_HEAP, FLAVOURS } Flavour;

typedef struct {
    MPI_Win win;
    Flavour flavour;
    int* own;
    MPI_Aint* starts; /* Each rank's first displacement, in bytes. */
} Window;

/* Both are collective, and nobody returns before all have called. */
Window open_window(Flavour flavour, size_t ints);
void close_window(Window* window);

/* The displacement of one of a rank's ints. */
MPI_Aint at(const Window* window, int rank, size_t index);

/* Makes completed operations of all ranks visible in `own`, and stores to it visible to them. */
void meet(const Window* window);

int next_rank(void);
int previous_rank(void);
/* The caller frees it. */
MPI_Group group_of(int rank);

/* Whether the world can have a shared window. Collective. If not, it says what is skipped. */
int can_share(const char* what);

#define FOR_EACH_FLAVOUR(flavour)                                      \
    for (Flavour flavour = CREATED; (flavour) < FLAVOURS; (flavour)++) \
        if ((flavour) != SHARED || can_share(__func__))

#endif
