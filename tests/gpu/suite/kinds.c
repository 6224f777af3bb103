/* Kinds of memory, contexts, and what happens to them while MPI runs. */
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "memories.h"

enum { HUGE = 1500001 };

/* Tests run in order of name, and this one must be first. */
TEST(a_driver_that_is_loaded_after_messages_have_gone_is_found) {
    int given = world_rank, got = -1;
    MPI_Sendrecv(&given, 1, MPI_INT, right(), 0, &got, 1, MPI_INT, left(), 0, WORLD, MPI_STATUS_IGNORE);
    CHECK_EQ(got, left());
    pass_pattern(allocate(DEVICE, 8), allocate(DEVICE, 8), 8, 0);
}

TEST(every_kind_of_memory_is_sent_to_every_other) {
    static const int lengths[] = {1, 257, 40000, HUGE};
    char *outs[MEMORIES], *ins[MEMORIES];
    for (Memory kind = 0; kind < MEMORIES; kind++) {
        outs[kind] = allocate(kind, HUGE + 3);
        ins[kind] = allocate(kind, HUGE + 1);
    }
    for (int pair = 0; pair < MEMORIES * MEMORIES; pair++)
        for (int i = 0; i < 4; i++)
            pass_pattern(outs[pair / MEMORIES] + 3, ins[pair % MEMORIES] + 1, lengths[i], pair + i);
}

TEST(queries_say_that_cuda_is_supported) {
    int supported = 0, found = 0, length = 256;
    char kinds[256];
    allocate(DEVICE, 1);
    CHECK(MPIX_Query_cuda_support());
    CHECK(!MPIX_Query_hip_support() && !MPIX_Query_rocm_support() && !MPIX_Query_ze_support());
    MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &supported);
    CHECK(supported);
    MPIX_GPU_query_support(MPIX_GPU_SUPPORT_HIP, &supported);
    CHECK(!supported);

    MPI_Info info;
    MPI_Session session;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_memory_alloc_kinds", "rocm,cuda:managed,cuda:device");
    MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Info_free(&info);
    MPI_Session_get_info(session, &info);
    MPI_Info_get_string(info, "mpi_memory_alloc_kinds", &length, kinds, &found);
    CHECK(found && strcmp(kinds, "cuda:managed,cuda:device,mpi,system,cuda") == 0);
    MPI_Info_free(&info);
    MPI_Session_finalize(&session);
}

TEST(an_address_may_be_freed_and_allocated_again) {
    char* in = allocate(DEVICE, HUGE);
    for (int round = 0; round < 4; round++) {
        char* out = allocate(DEVICE, HUGE);
        pass_pattern(out, in, HUGE, round);
        CUDA(cuMemFree_v2(address_of(out)));
        if (round % 2 == 0) continue;
        /* A real driver may keep the address to itself, and the mapping then lies elsewhere. */
        char* host = mmap(out, HUGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(host != MAP_FAILED);
        pass_pattern(host, in, HUGE, round + 10);
        munmap(host, HUGE);
    }
}

TEST(buffers_of_other_devices_and_contexts_leave_the_threads_context_alone) {
    struct CUctx_st *first = NULL, *created = NULL, *current = NULL;
    int devices = 0;
    char* in = allocate(DEVICE, LARGE);
    CUDA(cuCtxGetCurrent(&first));
    CUDA(cuDeviceGetCount(&devices));
    for (int device = 0; device < devices && device < 2; device++) {
        CUDA(cuCtxCreate_v2(&created, 0, device));
        char* out = patterned(DEVICE, LARGE, world_rank + device);
        CUDA(cuCtxSetCurrent(first));
        MPI_Sendrecv(out, LARGE, MPI_BYTE, right(), 0, in, LARGE, MPI_BYTE, left(), 0, WORLD,
                     MPI_STATUS_IGNORE);
        CUDA(cuCtxGetCurrent(&current));
        CHECK(current == first);
        CHECK(has_pattern(in, LARGE, left() + device));
        MPI_Barrier(WORLD);
        CUDA(cuCtxDestroy_v2(created));
    }
}

static void* swap_without_context(void* buffers) {
    char** ends = buffers;
    MPI_Sendrecv(ends[0], LARGE, MPI_BYTE, right(), 0, ends[1], LARGE, MPI_BYTE, left(), 0, WORLD,
                 MPI_STATUS_IGNORE);
    return NULL;
}

__attribute__((constructor)) static void ask_for_threads(void) { thread_level = MPI_THREAD_SERIALIZED; }

TEST(thread_needs_no_context) {
    char* ends[] = {patterned(POOLED, LARGE, world_rank), allocate(DEVICE, LARGE)};
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, swap_without_context, ends), 0);
    pthread_join(thread, NULL);
    CHECK(has_pattern(ends[1], LARGE, left()));
}

/* It is the last, so MPI_Finalize follows a reset too. */
TEST(zeroing_a_device_by_reset_does_no_harm) {
    for (int round = 0; round < 2; round++) {
        use_device(0);
        pass_pattern(allocate(DEVICE, HUGE), allocate(DEVICE, HUGE), HUGE, round);
        pass_pattern(allocate(POOLED, LARGE), allocate(POOLED, LARGE), LARGE, round);
        MPI_Barrier(WORLD);
        CUDA(cuDevicePrimaryCtxReset_v2(0));
    }
}
