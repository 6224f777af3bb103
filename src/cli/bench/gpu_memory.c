#include "gpu_memory.h"

#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Noreturn static void give_up(const char* what, int status) {
    if (status != 0)
        fprintf(stderr, "hawser-measure: CUDA's %s failed with error %d\n", what, status);
    else
        fprintf(stderr, "hawser-measure: --memory needs CUDA's driver: %s\n", what);
    MPI_Abort(MPI_COMM_WORLD, 1);
    abort();
}

static void* find(const char* name) {
    void* library = dlopen("libcuda.so.1", RTLD_NOW);
    void* function = library ? dlsym(library, name) : NULL;
    if (!function) give_up(dlerror(), 0);
    return function;
}

static void check(const char* name, int status) {
    if (status != 0) give_up(name, status);
}

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the last two arguments bring their own. */
#define CALL(name, parameters, arguments) check(#name, ((int(*) parameters)find(#name))arguments)

char* allocate_with_cuda(const char* kind, int rank_on_host, size_t bytes, unsigned char filling) {
    enum { ATTACH_GLOBAL = 1 };
    int count = 0, device = 0;
    void *context = NULL, *start = NULL;
    CALL(cuInit, (unsigned), (0));
    CALL(cuDeviceGetCount, (int*), (&count));
    CALL(cuDeviceGet, (int*, int), (&device, count > 0 ? rank_on_host % count : 0));
    CALL(cuDevicePrimaryCtxRetain, (void**, int), (&context, device));
    CALL(cuCtxSetCurrent, (void*), (context));
    if (strcmp(kind, "device") == 0)
        CALL(cuMemAlloc_v2, (void**, size_t), (&start, bytes));
    else if (strcmp(kind, "managed") == 0)
        CALL(cuMemAllocManaged, (void**, size_t, unsigned), (&start, bytes, ATTACH_GLOBAL));
    else
        CALL(cuMemHostAlloc, (void**, size_t, unsigned), (&start, bytes, 0));
    CALL(cuMemsetD8_v2, (void*, unsigned char, size_t), (start, filling, bytes));
    CALL(cuCtxSynchronize, (void), ());
    return start;
}
