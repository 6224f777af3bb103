/* A buffer gets other pages at the same address, between transfers from rank 0 to rank 1. Both ranks
 * do so: a stale registration would send the old pages' bytes, or receive into the old pages.
 */
#define _GNU_SOURCE
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"
#include "pattern.h"

enum { BYTES = 1 << 20, PART = BYTES / 4, ROUNDS = 3 };

static int transfers;

/* More than once, so that whatever caches registrations has this one. */
static void transfer(char* buffer) {
    for (int repeat = 0; repeat < 2; repeat++) {
        transfers++;
        if (world_rank == 0) {
            fill(buffer, BYTES, transfers);
            MPI_Send(buffer, BYTES, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        } else if (world_rank == 1) {
            MPI_Recv(buffer, BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            CHECK(holds(buffer, BYTES, transfers));
        }
    }
}

static char* map(char* at, size_t bytes, int flags) {
    char* start = mmap(at, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    CHECK(start != MAP_FAILED && (!at || start == at));
    return start;
}

static void transfer_around(void (*change)(char*)) {
    char* buffer = map(NULL, BYTES, 0);
    transfer(buffer);
    for (int round = 0; round < ROUNDS; round++) {
        change(buffer);
        transfer(buffer);
    }
    CHECK_EQ(munmap(buffer, BYTES), 0);
}

static void unmap_all(char* buffer) {
    CHECK_EQ(munmap(buffer, BYTES), 0);
    map(buffer, BYTES, MAP_FIXED_NOREPLACE);
}
TEST_WITH_RANKS(after_munmap, 2) { transfer_around(unmap_all); }

static void unmap_part(char* buffer) {
    CHECK_EQ(munmap(buffer + PART, PART), 0);
    map(buffer + PART, PART, MAP_FIXED_NOREPLACE);
}
TEST_WITH_RANKS(after_munmap_of_a_part, 2) { transfer_around(unmap_part); }

static void map_over(char* buffer) { map(buffer, BYTES, MAP_FIXED); }
TEST_WITH_RANKS(after_mmap_over_it, 2) { transfer_around(map_over); }

static void move_away(char* buffer) {
    char* elsewhere = map(NULL, BYTES, 0);
    CHECK(mremap(buffer, BYTES, BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, elsewhere) == elsewhere);
    map(buffer, BYTES, MAP_FIXED_NOREPLACE);
    transfer(buffer);
    CHECK(mremap(elsewhere, BYTES, BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, buffer) == buffer);
}
TEST_WITH_RANKS(after_mremap_away_and_back, 2) { transfer_around(move_away); }

static void discard(char* buffer) { CHECK_EQ(madvise(buffer + PART, PART, MADV_DONTNEED), 0); }
TEST_WITH_RANKS(after_madvise, 2) { transfer_around(discard); }

/* While the child lives, the parent's first write to a shared page gives the parent a new one. */
static void share_with_a_child(char* buffer) {
    int leash[2], status = -1;
    CHECK_EQ(pipe(leash), 0);
    fill(buffer, BYTES, -2);
    const pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        char nothing = 0;
        close(leash[1]);
        _exit(read(leash[0], &nothing, 1) == 0 && holds(buffer, BYTES, -2) ? 0 : 1);
    }
    fill(buffer, BYTES, -3);
    transfer(buffer);
    close(leash[0]);
    close(leash[1]);
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK_EQ(status, 0);
}
TEST_WITH_RANKS(after_fork, 2) { transfer_around(share_with_a_child); }

/* malloc gives pages back by munmap above its threshold, and by brk or madvise below it. */
static void transfer_around_free(int mmap_threshold) {
    mallopt(M_MMAP_THRESHOLD, mmap_threshold);
    uintptr_t last = 0;
    int reused = 0;
    for (int round = 0; round < 2 * ROUNDS; round++) {
        char* buffer = malloc(BYTES);
        CHECK(buffer != NULL);
        reused |= (uintptr_t)buffer - last + BYTES / 2 < BYTES;
        last = (uintptr_t)buffer;
        transfer(buffer);
        free(buffer);
        malloc_trim(0);
    }
    CHECK(reused);
}
TEST_WITH_RANKS(after_free_of_a_mapped_block, 2) { transfer_around_free(BYTES / 2); }
TEST_WITH_RANKS(after_free_on_the_heap, 2) { transfer_around_free(4 * BYTES); }
