/* Programs that press on flow control. Usage: scenes SCENE MANNER COUNT BYTES PAUSE_MILLISECONDS */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

enum { data_tag, signal_tag, largest = 32 << 10 };

static int rank, size, count, bytes, pause_milliseconds;
static const char* manner;

_Noreturn static void fail(const char* what, int line) {
    fprintf(stderr, "rank %d, line %d: %s\n", rank, line, what);
    MPI_Abort(WORLD, 1);
    abort();
}

static int is(const char* name) { return strcmp(manner, name) == 0; }

static void* zeroed(size_t items, size_t each) {
    void* memory = calloc(items + 1, each);
    CHECK(memory != NULL);
    return memory;
}

static void take_pause(void) {
    struct timespec left = {pause_milliseconds / 1000, pause_milliseconds % 1000 * 1000000L};
    while (nanosleep(&left, &left) != 0) {
    }
}

static long peak_kibibytes(void) {
    FILE* status = fopen("/proc/self/status", "r");
    CHECK(status != NULL);
    char line[256];
    long peak = 0;
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0) peak = strtol(line + 6, NULL, 10);
    fclose(status);
    CHECK(peak > 0);
    return peak;
}

/* A message is a stretch of this, from a place that depends on its sender and its number. */
static unsigned char noise[2 * largest];
static const unsigned char* message(int sender, int number) {
    return noise + (sender * 7919L + number) % largest;
}

static void send_all(int to) {
    for (int i = 0; i < count; ++i) MPI_Send(message(rank, i), bytes, MPI_BYTE, to, data_tag, WORLD);
}

static void receive_all(int from) {
    static unsigned char got[largest];
    for (int i = 0; i < count; ++i) {
        MPI_Recv(got, bytes, MPI_BYTE, from, data_tag, WORLD, MPI_STATUS_IGNORE);
        CHECK(memcmp(got, message(from, i), (size_t)bytes) == 0);
    }
}

static void signal_to(int to) { MPI_Send(NULL, 0, MPI_BYTE, to, signal_tag, WORLD); }

static void await_signal(int from) {
    if (is("poll"))
        for (int found = 0; !found;) MPI_Iprobe(from, signal_tag, WORLD, &found, MPI_STATUS_IGNORE);
    if (is("probe")) MPI_Probe(from, signal_tag, WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(NULL, 0, MPI_BYTE, is("wildcard") ? MPI_ANY_SOURCE : from, signal_tag, WORLD, MPI_STATUS_IGNORE);
}

/* The others flood rank 0, which waits for the last rank, which sleeps. */
static void flood(void) {
    const int sleeper = size - 1;
    if (rank == sleeper) {
        take_pause();
        signal_to(0);
    } else if (rank != 0) {
        send_all(0);
    } else {
        const long before = peak_kibibytes();
        await_signal(sleeper);
        for (int from = 1; from < sleeper; ++from) receive_all(from);
        printf("growth %ld\n", peak_kibibytes() - before);
    }
}

static void reduce_ahead(void) {
    const long before = peak_kibibytes();
    unsigned char* sum = zeroed((size_t)bytes, 1);
    for (int i = 0; i < count; ++i) {
        if (rank == 0 && i == 100) take_pause();
        MPI_Reduce(message(rank, i), sum, bytes, MPI_BYTE, MPI_BXOR, 0, WORLD);
        for (int other = 0; other < size; ++other) sum[bytes - 1] ^= message(other, i)[bytes - 1];
        CHECK(rank != 0 || sum[bytes - 1] == 0);
    }
    if (rank == 0) printf("growth %ld\n", peak_kibibytes() - before);
    free(sum);
}

static void reverse(void) {
    static unsigned char got[largest];
    MPI_Request* requests = zeroed((size_t)count, sizeof(MPI_Request));
    MPI_Barrier(WORLD);
    const double start = MPI_Wtime();
    if (rank == 1) {
        for (int i = 0; i < count; ++i) MPI_Isend(message(1, i), bytes, MPI_BYTE, 0, i, WORLD, &requests[i]);
        MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    } else {
        for (int i = count - 1; i >= 0; --i) {
            MPI_Recv(got, bytes, MPI_BYTE, 1, i, WORLD, MPI_STATUS_IGNORE);
            CHECK(memcmp(got, message(1, i), (size_t)bytes) == 0);
        }
        printf("nanoseconds_each %.0f\n", (MPI_Wtime() - start) * 1e9 / count);
    }
    free(requests);
}

static void send_all_in_manner(int to) {
    if (is("send")) {
        send_all(to);
    } else if (is("bsend")) {
        void* address = NULL;
        int room = 0;
        MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
        for (int i = 0; i < count; ++i) MPI_Bsend(message(rank, i), bytes, MPI_BYTE, to, data_tag, WORLD);
        MPI_Buffer_detach(&address, &room);
    } else {
        MPI_Request* requests = zeroed((size_t)count, sizeof(MPI_Request));
        for (int i = 0; i < count; ++i) {
            MPI_Isend(message(rank, i), bytes, MPI_BYTE, to, data_tag, WORLD, &requests[i]);
            if (is("wait")) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        }
        for (int i = 0, index = 0; is("waitany") && i < count; ++i)
            MPI_Waitany(count, requests, &index, MPI_STATUS_IGNORE);
        MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
        free(requests);
    }
}

/* Every rank sends everything to the next before it receives anything. */
static void ring(void) {
    send_all_in_manner((rank + 1) % size);
    receive_all((rank + size - 1) % size);
}

/* Rank 0 floods rank 1, which waits for rank 2, which waits for rank 0. */
static void detour(void) {
    for (int i = 0; is("barrier") && i < 40; ++i) MPI_Barrier(WORLD); /* Until they use shared slots. */
    if (rank == 0) send_all(1);
    if (is("barrier")) {
        MPI_Barrier(WORLD);
    } else if (is("iallreduce")) {
        MPI_Request request;
        int total = 0;
        MPI_Iallreduce(&size, &total, 1, MPI_INT, MPI_SUM, WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(total == size * size);
    } else if (rank < 3) {
        if (rank != 0) await_signal((rank + 1) % 3);
        if (rank != 1) signal_to((rank + 2) % 3);
    }
    if (rank == 1) receive_all(0);
}

/* Ranks 0 and 1 are stuck on each other, in a wait that also needs rank 2, which polls for rank 1.
 * Rank 0 sends synchronously: if credit could end its sends first, the cycle left would pass through
 * the polling rank, which no probe sees. */
static void bystander(void) {
    if (rank == 2) {
        await_signal(1);
        signal_to(0);
        return;
    }
    MPI_Request* requests = zeroed((size_t)count + 1, sizeof(MPI_Request));
    MPI_Irecv(NULL, 0, MPI_BYTE, rank == 0 ? 2 : MPI_PROC_NULL, signal_tag, WORLD, &requests[0]);
    for (int i = 0; i < count; ++i)
        (rank == 0 ? MPI_Issend : MPI_Isend)(message(rank, i), bytes, MPI_BYTE, 1 - rank, data_tag, WORLD,
                                             &requests[i + 1]);
    MPI_Waitall(count + 1, requests, MPI_STATUSES_IGNORE);
    if (rank == 1) signal_to(2);
    receive_all(1 - rank);
    free(requests);
}

static void never_received(void) {
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy);
    for (int i = 0; rank == 1 && i < count; ++i) MPI_Send(message(1, i), bytes, MPI_BYTE, 0, 0, copy);
    if (rank == 0) take_pause();
    if (rank == 0) MPI_Probe(1, 0, copy, MPI_STATUS_IGNORE);
    if (is("freed")) MPI_Comm_free(&copy);
}

/* Rounds of COUNT messages to receives that are posted, from each neighbour or in one direction. */
static void keep_up(void) {
    const int neighbours[] = {(rank + 1) % size, (rank + size - 1) % size};
    MPI_Request* requests = zeroed(4 * (size_t)count, sizeof(MPI_Request));
    unsigned char* got = zeroed(2 * (size_t)count, (size_t)bytes);
    for (int round = 0; round < 1000; ++round) {
        const int sides = is("halo") ? 2 : 1;
        const int sender = is("pingpong") ? round % 2 : 0;
        int made = 0;
        for (int i = 0; (is("halo") || rank != sender) && i < sides * count; ++i, ++made)
            MPI_Irecv(got + (size_t)i * bytes, bytes, MPI_BYTE, neighbours[i % sides], 0, WORLD,
                      &requests[made]);
        for (int i = 0; (is("halo") || rank == sender) && i < sides * count; ++i, ++made)
            MPI_Isend(message(rank, round), bytes, MPI_BYTE, neighbours[i % sides], 0, WORLD,
                      &requests[made]);
        MPI_Waitall(made, requests, MPI_STATUSES_IGNORE);
        if (is("window")) rank == 0 ? await_signal(1) : signal_to(0);
        CHECK((rank == sender && sides == 1) || !memcmp(got, message(neighbours[0], round), (size_t)bytes));
    }
    free(got);
    free(requests);
}

/* The receiver stays outside MPI until the file named by MANNER shows that the sends are over. */
static void before_any_receive(void) {
    if (rank == 1) {
        send_all(0);
        FILE* sent = fopen(manner, "w");
        CHECK(sent != NULL);
        fclose(sent);
    } else if (rank == 0) {
        while (access(manner, F_OK) != 0) take_pause();
        receive_all(1);
    }
}

/* Each sender in turn needs much of the budget, and then goes quiet. */
static void take_turns(void) {
    for (int sender = 1; sender < size; ++sender) {
        if (rank == 0) take_pause();
        MPI_Barrier(WORLD);
        if (rank == sender) {
            send_all(0);
            signal_to(0);
        } else if (rank == 0) {
            await_signal(sender);
            receive_all(sender);
        }
    }
}

/* Rank 1 has announced all its sends before rank 0 grants it any credit. */
static void burst(void) {
    MPI_Barrier(WORLD);
    if (rank == 0) {
        take_pause();
        await_signal(1);
        receive_all(1);
    } else if (rank == 1) {
        MPI_Request* requests = zeroed((size_t)count, sizeof(MPI_Request));
        for (int i = 0; i < count; ++i)
            MPI_Isend(message(rank, i), bytes, MPI_BYTE, 0, data_tag, WORLD, &requests[i]);
        MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
        free(requests);
        signal_to(0);
    }
}

static unsigned mixed(unsigned value) {
    value = (value ^ value >> 15) * 2654435761U;
    return (value ^ value >> 13) * 2246822519U >> 8;
}

static int length_of(int sender, int number) {
    const unsigned drawn = mixed((unsigned)(sender * count + number));
    return (int)(mixed(drawn) % (unsigned)((bytes >> drawn % 12) + 1));
}

/* Messages of every length on seven tags, taken in another order and in every way, as fetches go on. */
static void jumble(void) {
    enum { tags = 7 };
    static unsigned char got[largest];
    MPI_Request* requests = zeroed((size_t)count * size, sizeof(MPI_Request));
    for (int i = 0; i < count * size; ++i)
        MPI_Isend(message(rank, i / size), length_of(rank, i / size), MPI_BYTE, i % size, i / size % tags,
                  WORLD, &requests[i]);
    for (int tag = tags - 1; tag >= 0; --tag) {
        for (int i = tag; i < count; i += tags) {
            for (int from = 0; from < size; ++from) {
                MPI_Status status;
                MPI_Message matched;
                int length = 0;
                if (mixed((unsigned)i) % 3 == 0) {
                    MPI_Mprobe(from, tag, WORLD, &matched, &status);
                    MPI_Iprobe(from, tags, WORLD, &length, &status);
                    MPI_Mrecv(got, largest, MPI_BYTE, &matched, &status);
                } else {
                    MPI_Recv(got, largest, MPI_BYTE, from, tag, WORLD, &status);
                }
                MPI_Get_count(&status, MPI_BYTE, &length);
                CHECK(length == length_of(from, i) && memcmp(got, message(from, i), (size_t)length) == 0);
            }
        }
    }
    MPI_Waitall(count * size, requests, MPI_STATUSES_IGNORE);
    free(requests);
}

int main(int argc, char** argv) {
    static const struct {
        const char* name;
        void (*play)(void);
    } scenes[] = {{"flood", flood},
                  {"reduce_ahead", reduce_ahead},
                  {"reverse", reverse},
                  {"ring", ring},
                  {"detour", detour},
                  {"bystander", bystander},
                  {"never_received", never_received},
                  {"keep_up", keep_up},
                  {"before_any_receive", before_any_receive},
                  {"take_turns", take_turns},
                  {"burst", burst},
                  {"jumble", jumble}};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    CHECK(argc == 6);
    manner = argv[2];
    count = (int)strtol(argv[3], NULL, 10);
    bytes = (int)strtol(argv[4], NULL, 10);
    pause_milliseconds = (int)strtol(argv[5], NULL, 10);
    CHECK(bytes <= largest);
    for (unsigned i = 0; i < sizeof noise; ++i) noise[i] = (unsigned char)mixed(i);

    size_t scene = 0;
    while (strcmp(scenes[scene].name, argv[1]) != 0) CHECK(++scene < sizeof scenes / sizeof *scenes);
    scenes[scene].play();
    MPI_Finalize();
    return 0;
}
