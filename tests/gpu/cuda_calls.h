/* The part of CUDA's driver API that the tests call and the stand-in defines, beyond what Hawser does.
 * against_cuda_h.hpp checks it against the real header. */
#ifndef HAWSER_TESTS_CUDA_CALLS_H
#define HAWSER_TESTS_CUDA_CALLS_H

#include <stddef.h>

typedef unsigned long long Address;

enum { ATTACH_GLOBAL = 1, ALLOCATION_PINNED = 1, LOCATION_DEVICE = 1, ACCESS_READ_WRITE = 3 };

typedef struct {
    int type, device;
} Place;

typedef struct {
    int type, handle_types;
    Place place;
    void* unused;
    unsigned char flags[8];
} AllocationProperties;

typedef struct {
    Place place;
    int flags;
} AccessRights;

struct CUctx_st;
struct CUstream_st;

/* Each returns 0 for success. */
#define TEST_CUDA_CALLS(ROW)                                                                       \
    ROW(cuInit, unsigned)                                                                          \
    ROW(cuDeviceGetCount, int*)                                                                    \
    ROW(cuDevicePrimaryCtxRetain, struct CUctx_st**, int)                                          \
    ROW(cuDevicePrimaryCtxReset_v2, int)                                                           \
    ROW(cuCtxCreate_v2, struct CUctx_st**, unsigned, int)                                          \
    ROW(cuCtxDestroy_v2, struct CUctx_st*)                                                         \
    ROW(cuCtxSetCurrent, struct CUctx_st*)                                                         \
    ROW(cuCtxGetCurrent, struct CUctx_st**)                                                        \
    ROW(cuCtxSynchronize, void)                                                                    \
    ROW(cuMemAlloc_v2, Address*, size_t)                                                           \
    ROW(cuMemAllocManaged, Address*, size_t, unsigned)                                             \
    ROW(cuMemAllocAsync, Address*, size_t, struct CUstream_st*)                                    \
    ROW(cuMemFree_v2, Address)                                                                     \
    ROW(cuMemHostAlloc, void**, size_t, unsigned)                                                  \
    ROW(cuMemFreeHost, void*)                                                                      \
    ROW(cuMemAddressReserve, Address*, size_t, size_t, Address, unsigned long long)                \
    ROW(cuMemCreate, unsigned long long*, size_t, const AllocationProperties*, unsigned long long) \
    ROW(cuMemMap, Address, size_t, size_t, unsigned long long, unsigned long long)                 \
    ROW(cuMemSetAccess, Address, size_t, const AccessRights*, size_t)                              \
    ROW(cuMemcpy, Address, Address, size_t)

/* Under the stand-in, each address of the host has an alias this far above it that is device memory. No
 * processor has such addresses. */
#define ALIAS_DISTANCE (1ULL << 52)

#endif
