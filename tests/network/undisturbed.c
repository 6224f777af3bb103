/* Reports what MPI_Init has done to the process, after rank 0 has had to wait for rank 1. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CODE_BYTES = 16, WATCHED = 4 };

typedef struct {
    void (*handlers[NSIG])(int);
    sigset_t mask;
    unsigned char code[WATCHED][CODE_BYTES];
} State;

// Hawser's own handler, which records a crash, takes only signals that would end the process anyway.
static int records_crashes(void (*handler)(int)) {
    Dl_info origin;
    return dladdr((void*)handler, &origin) && strstr(origin.dli_fname, "libhawser.so");
}

static void observe(State* state) {
    static const char* const names[WATCHED] = {"mmap", "munmap", "madvise", "brk"};
    memset(state, 0, sizeof *state);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && !records_crashes(action.sa_handler))
            state->handlers[number] = action.sa_handler;
    }
    sigprocmask(SIG_SETMASK, NULL, &state->mask);
    for (int i = 0; i < WATCHED; i++) memcpy(state->code[i], dlsym(RTLD_DEFAULT, names[i]), CODE_BYTES);
}

int main(int argc, char** argv) {
    static State before, after;
    observe(&before);
    MPI_Init(&argc, &argv);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) usleep(500000);
    MPI_Barrier(MPI_COMM_WORLD);
    observe(&after);
    const char* monitor = getenv("FI_MR_CACHE_MONITOR");
    if (rank == 0)
        printf("libfabric %s, signals %s, libc %s, monitor %s\n",
               dlopen("libfabric.so.1", RTLD_LAZY | RTLD_NOLOAD) ? "loaded" : "absent",
               memcmp(before.handlers, after.handlers, sizeof before.handlers) != 0 ||
                       memcmp(&before.mask, &after.mask, sizeof before.mask) != 0
                   ? "changed"
                   : "kept",
               memcmp(before.code, after.code, sizeof before.code) != 0 ? "patched" : "kept",
               monitor ? monitor : "unset");
    return MPI_Finalize();
}
