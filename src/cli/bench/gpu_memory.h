/* Buffers for `hawser bench --memory`, from CUDA's driver, which is loaded only then. */
#ifndef HAWSER_BENCH_GPU_MEMORY_H
#define HAWSER_BENCH_GPU_MEMORY_H

#include <stddef.h>

/* `kind` is device, managed or pinned. The ranks of a host take its GPUs in turn. A failure ends the job. */
char* allocate_with_cuda(const char* kind, int rank_on_host, size_t bytes, unsigned char filling);

#endif
