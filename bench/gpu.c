/* Times 64 MiB on a GPU against what the hardware and the host's path allow: mpirun -n 2 gpu [MEBIBYTES] */
#include "../tests/gpu/gpu.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 9 };

static int rank, bytes = 64 << 20;
static char *on_device[2], *pinned[2];

static void copy(void* to, const void* from) {
    CUDA(cuMemcpy(address_of(to), address_of(from), bytes));
    CUDA(cuCtxSynchronize());
}

static void copy_on_device(void) {
    if (rank == 0) copy(on_device[1], on_device[0]);
}

static void copy_to_pinned(void) {
    if (rank == 0) copy(pinned[0], on_device[0]);
}

static void there_and_back(char** buffers) {
    if (rank == 0) MPI_Send(buffers[0], bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    if (rank <= 1) MPI_Recv(buffers[1], bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(buffers[0], bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
}

static void host_messages(void) { there_and_back(pinned); }
static void device_messages(void) { there_and_back(on_device); }

static void reduce(char** buffers) {
    MPI_Allreduce(buffers[0], buffers[1], bytes / (int)sizeof(float), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
}

static void device_allreduce(void) { reduce(on_device); }

static void allreduce_by_hand(void) {
    copy(pinned[0], on_device[0]);
    reduce(pinned);
    copy(on_device[1], pinned[1]);
}

static int earlier(const void* left, const void* right) {
    return (*(const double*)left > *(const double*)right) - (*(const double*)left < *(const double*)right);
}

/* The slowest rank's median, in 10^9 bytes a second. One run of `work` moves the buffer `moves` times. */
static double speed_of(const char* name, void (*work)(void), int moves) {
    double seconds[ROUNDS];
    work();
    for (int round = 0; round < ROUNDS; ++round) {
        MPI_Barrier(MPI_COMM_WORLD);
        const double start = MPI_Wtime();
        work();
        seconds[round] = MPI_Wtime() - start;
    }
    MPI_Allreduce(MPI_IN_PLACE, seconds, ROUNDS, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    qsort(seconds, ROUNDS, sizeof *seconds, earlier);
    const double speed = 1e-9 * moves * bytes / seconds[ROUNDS / 2];
    if (rank == 0) printf("  %-44s %8.2f GB/s\n", name, speed);
    return speed;
}

int main(int count, char** words) {
    int size = 0, devices = 0;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const long mebibytes = count > 1 ? strtol(words[1], NULL, 10) : 64;
    if (size < 2 || mebibytes < 1 || mebibytes > 1024) {
        fputs("It takes 2 ranks or more, and from 1 to 1024 MiB.\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    bytes = (int)mebibytes << 20;
    CUDA(cuDeviceGetCount(&devices));
    use_device(rank % devices);
    for (int end = 0; end < 2; ++end) {
        Address start = 0;
        CUDA(cuMemAlloc_v2(&start, bytes));
        CUDA(cuMemHostAlloc((void**)&pinned[end], bytes, 0));
        copy(on_device[end] = pointer_to(start), memset(pinned[end], 0x3f, bytes));
    }

    const double within = speed_of("copy within the device", copy_on_device, 1);
    const double out = speed_of("copy to pinned memory", copy_to_pinned, 1);
    const double host = speed_of("message between host buffers", host_messages, 2);
    const double message = speed_of("message between device buffers", device_messages, 2);
    const double by_hand = speed_of("copy out, allreduce, copy back", allreduce_by_hand, 1);
    const double allreduce = speed_of("allreduce of device buffers", device_allreduce, 1);
    if (rank == 0)
        printf(
            "  The message has %.0f%% of the copy within the device, and %.0f%% of the slower of the pinned "
            "copy and\n"
            "  the host's message. The allreduce is %.2f times as fast as copying by hand.\n",
            100 * message / within, 100 * message / (out < host ? out : host), allreduce / by_hand);
    return MPI_Finalize();
}
