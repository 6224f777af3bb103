/* What a program can see of Hawser in its own memory, its limits and its children. */
#define _GNU_SOURCE
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

/* A field of /proc/self/status, in bytes. */
static long status(const char* field) {
    char line[256];
    long kibibytes = -1;
    FILE* file = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, file))
        if (strncmp(line, field, strlen(field)) == 0) kibibytes = atol(line + strlen(field) + 1);
    fclose(file);
    REQUIRE(kibibytes >= 0);
    return kibibytes * KIB;
}

/* The host's shared file, once every rank has come this far. */
static struct stat shared_file(void) {
    struct stat found = {0};
    MPI_Barrier(WORLD);
    for (int descriptor = 0; descriptor < 256; descriptor++) {
        char path[64], target[64] = "";
        snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
        if (readlink(path, target, sizeof target - 1) > 0 && strstr(target, "/memfd:hawser "))
            fstat(descriptor, &found);
    }
    REQUIRE(found.st_size > 0);
    MPI_Barrier(WORLD);
    return found;
}

static void allow_address_space(long more_bytes) {
    const struct rlimit limit = {status("VmSize") + more_bytes, RLIM_INFINITY};
    REQUIRE(setrlimit(RLIMIT_AS, &limit) == 0);
}

static void require_room_for(size_t bytes) {
    void* memory = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(memory != MAP_FAILED);
    munmap(memory, bytes);
}

static void require_success_of(pid_t child) {
    int outcome = -1;
    REQUIRE(waitpid(child, &outcome, 0) == child && outcome == 0);
}

static void sum_often(MPI_Comm comm, int calls) {
    int members;
    MPI_Comm_size(comm, &members);
    for (int call = 0; call < calls; call++) {
        int sum = call;
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
        REQUIRE(sum == call * members);
    }
}

/* Both ways with each of the nearest ranks, in sizes for the ring, the bays and the pool. */
static void exchange(int reach) {
    static unsigned char out[300 * KIB], in[300 * KIB];
    const int lengths[] = {8, 600, 5000, 600, sizeof out};
    for (size_t turn = 0; turn < sizeof lengths / sizeof *lengths; turn++)
        for (int step = -reach; step <= reach; step++) {
            const int to = (rank + size + step) % size, from = (rank + size - step) % size;
            for (int i = 0; i < lengths[turn]; i += 61) out[i] = (unsigned char)(rank + turn + i);
            MPI_Sendrecv(out, lengths[turn], MPI_BYTE, to, 0, in, lengths[turn], MPI_BYTE, from, 0, WORLD,
                         MPI_STATUS_IGNORE);
            for (int i = 0; i < lengths[turn]; i += 61) REQUIRE(in[i] == (unsigned char)(from + turn + i));
        }
}

/* Makes a window whose first and last bytes the left neighbour has set to its rank. */
static MPI_Win marked_window(int shared, MPI_Comm comm, MPI_Aint bytes, char** memory) {
    MPI_Win window;
    int own, members;
    MPI_Comm_rank(comm, &own);
    MPI_Comm_size(comm, &members);
    (shared ? MPI_Win_allocate_shared : MPI_Win_allocate)(bytes, 1, MPI_INFO_NULL, comm, memory, &window);
    REQUIRE((*memory)[0] == 0 && (*memory)[bytes - 1] == 0);
    const char mark = (char)(own + 1), expected = (char)((own + members - 1) % members + 1);
    MPI_Win_fence(0, window);
    MPI_Put(&mark, 1, MPI_CHAR, (own + 1) % members, 0, 1, MPI_CHAR, window);
    MPI_Put(&mark, 1, MPI_CHAR, (own + 1) % members, bytes - 1, 1, MPI_CHAR, window);
    MPI_Win_fence(0, window);
    REQUIRE((*memory)[0] == expected && (*memory)[bytes - 1] == expected);
    return window;
}

static void everything(void) {
    exchange(1);
    sum_often(WORLD, 40);
    for (int turn = 0; turn < 6; turn++) {
        char* memory;
        MPI_Win window = marked_window(turn % 2, WORLD, MIB, &memory);
        MPI_Win_free(&window);
    }
}

static void few_peers_take_little_address_space(void) {
    exchange(3);
    sum_often(WORLD, 40);
    char line[512];
    unsigned long shared = 0, begin, end;
    FILE* maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps))
        if (strstr(line, "/memfd:hawser") && sscanf(line, "%lx-%lx", &begin, &end) == 2)
            shared += end - begin;
    fclose(maps);
    REQUIRE(shared > 16 * MIB && shared < 80 * MIB);
}

static void messages_arrive_when_address_space_has_run_out(void) {
    allow_address_space(MIB + MIB / 2);
    exchange(size / 2);
    sum_often(WORLD, 40);
}

static void address_space_is_left_to_the_program(void) {
    allow_address_space(144L * MIB);
    exchange(size / 2);
    for (int i = 0; i < 8; i++) {
        MPI_Comm comm;
        MPI_Comm_dup(WORLD, &comm);
        sum_often(comm, 20);
    }
    void* block;
    MPI_Alloc_mem(100 * MIB, MPI_INFO_NULL, &block);
    MPI_Free_mem(block);
    require_room_for(128 * MIB);
}

static void window_takes_only_its_own_address_space_under_a_limit(void) {
    char* memory;
    allow_address_space(1024L * MIB);
    MPI_Win window = marked_window(0, WORLD, 256 * MIB, &memory);
    require_room_for(600 * MIB);
    MPI_Win_free(&window);
}

static void shared_window_that_cannot_be_mapped_names_the_limit(void) {
    MPI_Win window;
    void* memory;
    allow_address_space(64 * MIB);
    MPI_Win_allocate_shared(64 * MIB, 1, MPI_INFO_NULL, WORLD, &memory, &window);
}

static void every_rank_is_told_why_one_has_no_window(void) {
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (int limited = size - 1; limited >= 0; limited--) {
        MPI_Win window;
        void* memory;
        char text[MPI_MAX_ERROR_STRING], culprit[32];
        int length, class;
        if (rank == limited) allow_address_space(64 * MIB);
        snprintf(culprit, sizeof culprit, "rank %d cannot", limited);
        const int code = MPI_Win_allocate_shared(64 * MIB, 1, MPI_INFO_NULL, WORLD, &memory, &window);
        MPI_Error_class(code, &class);
        MPI_Error_string(code, text, &length);
        REQUIRE(class == MPI_ERR_NO_MEM && strstr(text, culprit) && strstr(text, "`ulimit -v` is"));
    }
}

static void seldom_used_communicators_do_not_pile_up(void) {
    enum { COMMS = 40 };
    MPI_Comm comms[COMMS];
    const long before = status("VmSize");
    for (int i = 0; i < COMMS; i++) {
        MPI_Comm_dup(WORLD, &comms[i]);
        sum_often(comms[i], 20);
    }
    REQUIRE(status("VmSize") - before < 24 * MIB);
    for (int i = 0; i < COMMS; i++) MPI_Comm_free(&comms[i]);
}

/* They come and go in a random order, and each rank in turn is the one that allocates. */
static void windows_and_communicators_give_everything_back(void) {
    enum { LIVE = 5, TURNS = 60 };
    struct {
        MPI_Comm comm;
        MPI_Win window;
        char* memory;
    } live[LIVE] = {0};
    sum_often(WORLD, 20);
    const struct stat before = shared_file();
    const long mapped = status("VmSize");
    unsigned seed = 1;
    for (int turn = 0; turn < TURNS + LIVE; turn++) {
        const int which = turn < TURNS ? rand_r(&seed) % LIVE : turn - TURNS;
        if (live[which].memory) {
            REQUIRE(live[which].memory[1] == which + 1);
            MPI_Win_free(&live[which].window);
            MPI_Comm_free(&live[which].comm);
        }
        if (turn >= TURNS) continue;
        const int bytes = (1 + rand_r(&seed) % 256) * 4 * KIB;
        MPI_Comm_split(WORLD, 0, (rank + turn) % size, &live[which].comm);
        sum_often(live[which].comm, 17);
        live[which].window = marked_window(turn % 2, live[which].comm, bytes, &live[which].memory);
        memset(live[which].memory, which + 1, bytes);
    }
    const struct stat after = shared_file();
    REQUIRE(after.st_size == before.st_size);
    REQUIRE((after.st_blocks - before.st_blocks) * 512 < MIB);
    REQUIRE(status("VmSize") - mapped < 2 * MIB);
}

static void freed_memory_goes_back_to_the_system(void) {
    enum { BLOCKS = 1500, BYTES = 64 * KIB };
    static char* blocks[BLOCKS];
    const long before = status("VmRSS");
    MPI_Request request;
    char* vector = calloc(48, MIB);
    MPI_Iallreduce(MPI_IN_PLACE, vector, 12 * MIB, MPI_INT, MPI_SUM, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    free(vector);
    REQUIRE(status("VmRSS") - before < 24 * MIB);
    for (int i = 0; i < BLOCKS; i++) {
        MPI_Alloc_mem(BYTES, MPI_INFO_NULL, &blocks[i]);
        memset(blocks[i], 1, BYTES);
    }
    for (int i = 0; i < BLOCKS; i++) MPI_Free_mem(blocks[i]);
    REQUIRE(status("VmRSS") - before < 40 * MIB);
}

static void untouched_memory_stays_untouched(void) {
    enum { BYTES = 128 * MIB, STRIDE = 2 * MIB };
    char *block, *exposed;
    const long before = status("VmRSS");
    MPI_Alloc_mem(BYTES, MPI_INFO_NULL, &block);
    MPI_Win window = marked_window(0, WORLD, BYTES, &exposed);
    for (int at = 0; at < BYTES; at += STRIDE) block[at] = exposed[at] = 1;
    const pid_t child = fork();
    if (child == 0) _exit(0);
    require_success_of(child);
    REQUIRE(status("VmHWM") - before < 16 * MIB);
    MPI_Win_free(&window);
    MPI_Free_mem(block);
}

static void child_has_a_snapshot_of_allocated_memory(void) {
    char *block, go;
    int ends[2];
    MPI_Alloc_mem(4 * MIB, MPI_INFO_NULL, &block);
    memset(block, 1, 4 * MIB);
    REQUIRE(pipe(ends) == 0);
    const pid_t child = fork();
    if (child == 0) _exit(read(ends[0], &go, 1) != 1 || block[0] != 1 || block[4 * MIB - 1] != 1);
    memset(block, 2, 4 * MIB);
    REQUIRE(write(ends[1], "", 1) == 1);
    require_success_of(child);
    MPI_Free_mem(block);
}

static void child_writes_only_to_a_window_that_is_meant_to_be_shared(void) {
    for (int shared = 0; shared < 2; shared++) {
        char* memory;
        MPI_Win window = marked_window(shared, WORLD, MIB, &memory);
        const pid_t child = fork();
        if (child == 0) {
            memory[1] = 7;
            _exit(0);
        }
        require_success_of(child);
        REQUIRE(memory[1] == (shared ? 7 : 0));
        MPI_Win_free(&window);
    }
}

static void child_keeps_a_freed_window_and_cannot_reach_the_next(void) {
    char *old, *next, go;
    int ends[2];
    sum_often(WORLD, 20);
    const struct stat before = shared_file();
    MPI_Win window = marked_window(1, WORLD, MIB, &old);
    old[1] = 5;
    REQUIRE(pipe(ends) == 0);
    const pid_t child = rank == size - 1 ? fork() : -1;
    if (child == 0) {
        const int kept = read(ends[0], &go, 1) == 1 && old[1] == 5;
        memset(old, 9, MIB);
        _exit(!kept);
    }
    MPI_Win_free(&window);
    window = marked_window(1, WORLD, MIB, &next);
    REQUIRE(write(ends[1], "", 1) == 1);
    if (child > 0) require_success_of(child);
    MPI_Barrier(WORLD);
    REQUIRE(next[1] == 0);
    MPI_Win_free(&window);
    REQUIRE(shared_file().st_size == before.st_size);
}

static void child_that_finalizes_leaves_the_job_alone(void) {
    exchange(1);
    const pid_t child = fork();
    if (child == 0) _exit(MPI_Finalize());
    require_success_of(child);
    exchange(1);
}

int main(int argc, char** argv) {
    const Case cases[] = {CASE(everything),
                          CASE(child_that_finalizes_leaves_the_job_alone),
                          CASE(few_peers_take_little_address_space),
                          CASE(messages_arrive_when_address_space_has_run_out),
                          CASE(address_space_is_left_to_the_program),
                          CASE(window_takes_only_its_own_address_space_under_a_limit),
                          CASE(shared_window_that_cannot_be_mapped_names_the_limit),
                          CASE(every_rank_is_told_why_one_has_no_window),
                          CASE(seldom_used_communicators_do_not_pile_up),
                          CASE(windows_and_communicators_give_everything_back),
                          CASE(freed_memory_goes_back_to_the_system),
                          CASE(untouched_memory_stays_untouched),
                          CASE(child_has_a_snapshot_of_allocated_memory),
                          CASE(child_writes_only_to_a_window_that_is_meant_to_be_shared),
                          CASE(child_keeps_a_freed_window_and_cannot_reach_the_next)};
    return run_case(argv[argc - 1], cases, sizeof cases / sizeof *cases);
}
