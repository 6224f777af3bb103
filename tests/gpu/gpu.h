/* Reaches whichever libcuda.so.1 the dynamic linker finds, the real one or the stand-in. */
#ifndef HAWSER_TESTS_GPU_H
#define HAWSER_TESTS_GPU_H

#include <stdint.h>

#include "cuda_calls.h"

typedef struct {
#define ROW(name, ...) int (*name)(__VA_ARGS__);
    TEST_CUDA_CALLS(ROW)
#undef ROW
} Cuda;

/* The first call loads and initialises the driver. */
const Cuda* cuda(void);
/* Makes the device's primary context the thread's. */
void use_device(int device);

void check_cuda(int status, const char* call);
#define CUDA(call) check_cuda(cuda()->call, #call)

static inline Address address_of(const void* pointer) { return (uintptr_t)pointer; }
static inline char* pointer_to(Address address) { return (char*)(uintptr_t)address; }

#endif
