/* Preloaded into a suite of tests/mpi, it puts the suite's buffers on a device. TEST_DEVICE_BUFFERS says how:
 *
 *   all      Every buffer argument is replaced by its alias in the stand-in's device memory.
 *   mixed    The same on even ranks only.
 *   managed  scratch() gives managed memory, which the suite can use itself. This works with a real driver
 * too.
 *
 * wrap_calls.py writes the wrappers that pass buffer arguments through on_device(). */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu.h"

static int aliasing, managing;

void* on_device(const void* buffer) {
    const int special = buffer == NULL || buffer == MPI_IN_PLACE || address_of(buffer) >= ALIAS_DISTANCE;
    return pointer_to(address_of(buffer) + (aliasing && !special ? ALIAS_DISTANCE : 0));
}

/* With TEST_PAUSE, every pair of ranks connects, and the job then waits for a line of input. */
static void pause_when_connected(int rank) {
    int size = 0;
    PMPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int distance = 1; distance < size; distance++)
        PMPI_Sendrecv(NULL, 0, MPI_BYTE, (rank + distance) % size, 0, NULL, 0, MPI_BYTE,
                      (rank + size - distance) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    PMPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) check_cuda(puts("connected") < 0 || fflush(stdout) != 0 || getchar() == EOF, "pausing");
    PMPI_Barrier(MPI_COMM_WORLD);
}

/* The driver is loaded only once MPI has started. */
int MPI_Init_thread(int* count, char*** words, int required, int* provided) {
    const int code = PMPI_Init_thread(count, words, required, provided);
    const char* mode = getenv("TEST_DEVICE_BUFFERS");
    int rank = 0;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    check_cuda(mode == NULL, "reading TEST_DEVICE_BUFFERS");
    managing = strcmp(mode, "managed") == 0;
    aliasing = strcmp(mode, "all") == 0 || (strcmp(mode, "mixed") == 0 && rank % 2 == 0);
    if (managing || aliasing) use_device(0);
    if (getenv("TEST_PAUSE")) pause_when_connected(rank);
    return code;
}

int MPI_Init(int* count, char*** words) {
    int provided = 0;
    return MPI_Init_thread(count, words, MPI_THREAD_SINGLE, &provided);
}

/* So that types of absolute addresses, and dynamic windows, are on the device too. */
int MPI_Get_address(const void* location, MPI_Aint* address) {
    return PMPI_Get_address(on_device(location), address);
}

/* The suite uses the memory that these two tell it of. */
static void back_to_host(void* result) {
    *(char**)result = pointer_to(address_of(*(char**)result) % ALIAS_DISTANCE);
}

int MPI_Win_shared_query(MPI_Win win, int rank, MPI_Aint* size, int* unit, void* start) {
    const int code = PMPI_Win_shared_query(win, rank, size, unit, start);
    if (code == MPI_SUCCESS) back_to_host(start);
    return code;
}

int MPI_Win_get_attr(MPI_Win win, int keyval, void* value, int* flag) {
    const int code = PMPI_Win_get_attr(win, keyval, value, flag);
    if (code == MPI_SUCCESS && keyval == MPI_WIN_BASE) back_to_host(value);
    return code;
}

/* The harness looks for these two. */
void* allocate_scratch(size_t bytes) {
    if (!managing) return calloc(1, bytes);
    Address start = 0;
    CUDA(cuMemAllocManaged(&start, bytes, ATTACH_GLOBAL));
    return memset(pointer_to(start), 0, bytes);
}

void free_scratch(void* start) {
    if (managing)
        CUDA(cuMemFree_v2(address_of(start)));
    else
        free(start);
}
