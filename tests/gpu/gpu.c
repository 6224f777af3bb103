#include "gpu.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

void check_cuda(int status, const char* call) {
    if (status == 0) return;
    fprintf(stderr, "%s failed with %d\n", call, status);
    exit(1);
}

const Cuda* cuda(void) {
    static Cuda calls;
    if (calls.cuInit) return &calls;
    void* library = dlopen("libcuda.so.1", RTLD_NOW);
    check_cuda(library == NULL, "loading libcuda.so.1");
#define ROW(name, ...) check_cuda((*(void**)& calls.name = dlsym(library, #name)) == NULL, "finding " #name);
    TEST_CUDA_CALLS(ROW)
#undef ROW
    check_cuda(calls.cuInit(0), "cuInit");
    return &calls;
}

void use_device(int device) {
    struct CUctx_st* context = NULL;
    CUDA(cuDevicePrimaryCtxRetain(&context, device));
    CUDA(cuCtxSetCurrent(context));
}
