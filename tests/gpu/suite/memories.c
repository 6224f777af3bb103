#include "memories.h"

#include <stdlib.h>

static int own_device(void) {
    int devices = 0;
    CUDA(cuDeviceGetCount(&devices));
    return world_rank % devices;
}

static void need_context(void) {
    struct CUctx_st* context = NULL;
    CUDA(cuCtxGetCurrent(&context));
    if (!context) use_device(own_device());
}

/* Several physical allocations behind one range of addresses. */
static Address map_virtually(size_t bytes) {
    const size_t granule = 2 << 20, whole = (bytes + granule - 1) / granule * granule;
    const Place place = {LOCATION_DEVICE, own_device()};
    Address start = 0;
    CUDA(cuMemAddressReserve(&start, whole, 0, 0, 0));
    for (size_t offset = 0; offset < whole; offset += granule) {
        unsigned long long handle = 0;
        CUDA(cuMemCreate(&handle, granule, &(AllocationProperties){.type = ALLOCATION_PINNED, .place = place},
                         0));
        CUDA(cuMemMap(start + offset, granule, 0, handle, 0));
    }
    CUDA(cuMemSetAccess(start, whole, &(AccessRights){place, ACCESS_READ_WRITE}, 1));
    return start;
}

char* allocate(Memory memory, size_t bytes) {
    need_context();
    Address start = 0;
    void* pinned = NULL;
    if (memory == PAGEABLE) return scratch(bytes);
    if (memory == PINNED) CUDA(cuMemHostAlloc(&pinned, bytes, 0));
    if (memory == DEVICE) CUDA(cuMemAlloc_v2(&start, bytes));
    if (memory == MANAGED) CUDA(cuMemAllocManaged(&start, bytes, ATTACH_GLOBAL));
    if (memory == POOLED) CUDA(cuMemAllocAsync(&start, bytes, NULL));
    if (memory == MAPPED) start = map_virtually(bytes);
    CUDA(cuCtxSynchronize());
    return pinned ? pinned : pointer_to(start);
}

void copy(void* to, const void* from, size_t bytes) {
    if (bytes != 0) CUDA(cuMemcpy(address_of(to), address_of(from), bytes));
    CUDA(cuCtxSynchronize());
}

void put_pattern(char* memory, size_t bytes, int key) {
    unsigned char* pattern = fill(malloc(bytes + 1), bytes, key);
    copy(memory, pattern, bytes);
    free(pattern);
}

char* patterned(Memory memory, size_t bytes, int key) {
    char* start = allocate(memory, bytes);
    put_pattern(start, bytes, key);
    return start;
}

int has_pattern(const char* memory, size_t bytes, int key) {
    unsigned char* contents = malloc(bytes + 1);
    copy(contents, memory, bytes);
    const int same = intact(contents, bytes, key);
    free(contents);
    return same;
}

void* fetched(const void* memory, size_t bytes) {
    void* contents = scratch(bytes);
    copy(contents, memory, bytes);
    return contents;
}

void pass_pattern(char* out, char* in, int bytes, int key) {
    put_pattern(out, bytes, key + world_rank);
    MPI_Sendrecv(out, bytes, MPI_BYTE, right(), 0, in, bytes, MPI_BYTE, left(), 0, WORLD, MPI_STATUS_IGNORE);
    CHECK(has_pattern(in, bytes, key + left()));
}
