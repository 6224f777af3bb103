// Programs that hang, dawdle or crash. Usage: scenes NAME [ARGUMENT]
// Tests find the lines that they expect to be named by the "at:" marks.
#define _GNU_SOURCE
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { large = 8 << 20 };

static int rank;
static int size;
static int word;
static const char* argument = "0";
static char* program;
static char bulk[large];

static int next(void) { return (rank + 1) % size; }
static void dawdle(void) { sleep((unsigned)strtol(argument, NULL, 10)); }

static void receive(int source, int tag, MPI_Comm comm) {
    MPI_Recv(&word, 1, MPI_INT, source, tag, comm, MPI_STATUS_IGNORE);  // at: receive
}

static void cycle(void) { receive(next(), 7, MPI_COMM_WORLD); }
static void wildcards(void) { receive(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD); }

static void head_to_head(void) {
    MPI_Send(bulk, large, MPI_BYTE, next(), 3, MPI_COMM_WORLD);  // at: send
    MPI_Recv(bulk, large, MPI_BYTE, MPI_ANY_SOURCE, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

// After `argument` calls that all make, which may be enough for them to meet in shared memory.
static void missing_collective(void) {
    for (long call = strtol(argument, NULL, 10); call > 0; --call) MPI_Barrier(MPI_COMM_WORLD);
    if (rank != 1) MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);  // at: allreduce
}

static void wrong_tag(void) {
    if (rank == 0) MPI_Send(&word, 1, MPI_INT, 1, 5, MPI_COMM_WORLD);
    if (rank == 1) receive(0, 6, MPI_COMM_WORLD);
}

static void wrong_communicator(void) {
    MPI_Comm reversed;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPI_Comm_set_name(reversed, "back\033[2Jwards");
    if (rank == 0) MPI_Send(&word, 1, MPI_INT, 1, 5, MPI_COMM_WORLD);
    if (rank == 1) receive(size - 1, 5, reversed);
}

static void requests(void) {
    MPI_Comm copy;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Request both[2];
    MPI_Irecv(&word, 1, MPI_INT, next(), 1, copy, &both[0]);
    MPI_Issend(bulk, 16, MPI_BYTE, next(), 2, MPI_COMM_WORLD, &both[1]);
    MPI_Waitall(2, both, MPI_STATUSES_IGNORE);
}

static void other_root(void) { MPI_Bcast(&word, 1, MPI_INT, next(), MPI_COMM_WORLD); }
static void other_size(void) { MPI_Bcast(&word, rank == 0 ? 0 : 1, MPI_INT, 0, MPI_COMM_WORLD); }

static void other_call(void) {
    if (rank == 0)
        MPI_Reduce(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    else
        MPI_Bcast(&word, 1, MPI_INT, 0, MPI_COMM_WORLD);
}

// Neither of these hangs, since a small broadcast's root waits for nobody.
static void all_are_roots(void) { MPI_Bcast(&word, 1, MPI_INT, rank, MPI_COMM_WORLD); }
static void lone_broadcast(void) {
    if (rank == 0) MPI_Bcast(&word, 1, MPI_INT, 0, MPI_COMM_WORLD);
}

static void crossed_locks(void) {
    MPI_Win windows[2];
    void* base;
    for (int i = 0; i < 2; ++i) MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &windows[i]);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, windows[rank]);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next(), 0, windows[next()]);
    MPI_Get(&word, 1, MPI_INT, next(), 0, 1, MPI_INT, windows[next()]);
    MPI_Win_flush(next(), windows[next()]);
}

static void* receive_in_thread(void* unused) {
    receive(next(), 8, MPI_COMM_WORLD);
    return unused;
}

static void threads_all_wait(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, receive_in_thread, NULL);
    cycle();
}

static void with_child(void) {
    MPI_Comm other;
    MPI_Comm_get_parent(&other);
    char* words[] = {"with_child", NULL};
    if (other == MPI_COMM_NULL)
        MPI_Comm_spawn(program, words, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other, MPI_ERRCODES_IGNORE);
    receive(0, 9, other);
}

// The rest of these end well, however long all ranks are in MPI.

static void one_computes(void) {
    if (rank == 0) dawdle();
    MPI_Barrier(MPI_COMM_WORLD);  // at: barrier
}

static void* send_late(void* unused) {
    dawdle();
    MPI_Send(&rank, 1, MPI_INT, (rank + size - 1) % size, 7, MPI_COMM_WORLD);
    return unused;
}

static void threads_send_late(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, send_late, NULL);
    cycle();
    pthread_join(thread, NULL);
}

static void add_slowly(void* from, void* to, int* count, MPI_Datatype* type) {
    (void)count;
    (void)type;
    dawdle();
    *(int*)to += *(int*)from;
}

static void slow_operation(void) {
    MPI_Op slow;
    MPI_Op_create(add_slowly, 1, &slow);
    MPI_Request request;
    // The root's operand comes only once it waits, so the operation runs within that wait.
    if (rank != 0) sleep(1);
    MPI_Ireduce(&rank, &word, 1, MPI_INT, slow, 0, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
}

// Sends when a line comes on standard input. The others wait behind the receiver.
static void on_cue(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        puts("ready");
        (void)!getchar();
        MPI_Send(&word, 1, MPI_INT, 1, 1, MPI_COMM_WORLD);
    }
    if (rank == 1) receive(0, 1, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
}

// These two go on until they are ended.

static void mixed(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) pause();
    if (rank > 1) receive(0, 4, MPI_COMM_WORLD);
    for (int found = 0; !found; usleep(1000)) MPI_Iprobe(0, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

static void traffic(void) {
    for (;; usleep(5000))
        MPI_Sendrecv_replace(bulk, 1 << 18, MPI_BYTE, next(), 0, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
}

// In these, all ranks but 0 crash.

static int* volatile nowhere;

__attribute__((noinline)) static void touch_nothing(void) {
    *nowhere = 1;  // at: fault
}

__attribute__((noinline)) static int descend(int depth) {
    volatile char padding[256] = {0};
    return word < 0 ? 0 : descend(depth + 1) + padding[depth % 256];
}

static void say_so(int number) { _exit(write(STDOUT_FILENO, "handled\n", 8) == 8 ? number : 1); }

static void crash(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) return;
    if (strcmp(argument, "abort") == 0) abort();  // at: abort
    if (strcmp(argument, "overflow") == 0) descend(0);
    if (strcmp(argument, "buffer") == 0) MPI_Send((void*)8, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);  // at: buffer
    if (strcmp(argument, "child") == 0 && fork() != 0) {
        wait(NULL);
        exit(3);
    }
    touch_nothing();  // at: caller
}

#define SCENE(name) \
    { #name, name }
static const struct {
    const char* name;
    void (*play)(void);
} scenes[] = {SCENE(cycle),
              SCENE(wildcards),
              SCENE(head_to_head),
              SCENE(missing_collective),
              SCENE(wrong_tag),
              SCENE(wrong_communicator),
              SCENE(requests),
              SCENE(other_root),
              SCENE(other_size),
              SCENE(other_call),
              SCENE(all_are_roots),
              SCENE(lone_broadcast),
              SCENE(crossed_locks),
              SCENE(threads_all_wait),
              SCENE(with_child),
              SCENE(one_computes),
              SCENE(threads_send_late),
              SCENE(slow_operation),
              SCENE(on_cue),
              SCENE(mixed),
              SCENE(traffic),
              SCENE(crash)};

int main(int count, char** words) {
    if (count < 2) return 2;
    program = words[0];
    if (count > 2) argument = words[2];
    if (strcmp(argument, "handled") == 0) signal(SIGSEGV, say_so);
    int level = strncmp(words[1], "threads", 7) == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(NULL, NULL, level, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; ++i) {
        if (strcmp(words[1], scenes[i].name) != 0) continue;
        scenes[i].play();
        return MPI_Finalize();  // at: finalize
    }
    return 2;
}
