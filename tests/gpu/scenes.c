/* scenes idle | touch | copy [PLUGIN] */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#include "gpu.h"

static int questions;

/* Counts how often Hawser asks the dynamic linker whether a driver has come. */
int dl_iterate_phdr(int (*visit)(struct dl_phdr_info*, size_t, void*), void* data) {
    __typeof__(dl_iterate_phdr)* real = NULL;
    *(void**)&real = dlsym(RTLD_NEXT, "dl_iterate_phdr");
    questions++;
    return real(visit, data);
}

static int is_loaded(const char* name) { return dlopen(name, RTLD_LAZY | RTLD_NOLOAD) != NULL; }

static void send_to_self(const void* from, void* to, int bytes) {
    MPI_Sendrecv(from, bytes, MPI_BYTE, 0, 0, to, bytes, MPI_BYTE, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

int main(int count, char** words) {
    static char host[2][4096];
    Address device = 0;
    void* plugin = count > 2 ? dlopen(words[2], RTLD_NOW) : NULL;
    MPI_Init(&count, &words);
    send_to_self(host[0], host[1], 1);
    if (strcmp(words[1], "idle") == 0) {
        MPIX_Query_cuda_support();
        const int before = questions;
        send_to_self(host[0], host[1], 1);
        MPI_Allreduce(host[0], host[1], 8, MPI_CHAR, MPI_MAX, MPI_COMM_WORLD);
        printf("asked at first: %d, later: %d\n", before > 0, questions - before);
        printf("driver loaded: %d\n", is_loaded("libcuda.so.1"));
        return MPI_Finalize();
    }
    if (plugin) {
        dlclose(plugin);
        send_to_self(host[0], host[1], 1);
        printf("plugin loaded: %d\n", is_loaded(words[2]));
    }
    use_device(0);
    CUDA(cuMemAlloc_v2(&device, sizeof host[0]));
    if (strcmp(words[1], "touch") == 0) return *(volatile char*)pointer_to(device);
    host[0][7] = 42;
    send_to_self(host[0], pointer_to(device), sizeof host[0]);
    send_to_self(pointer_to(device), host[1], sizeof host[0]);
    printf("got %d\n", host[1][7]);
    return MPI_Finalize();
}
