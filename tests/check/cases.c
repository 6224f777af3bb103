// Each case makes one mistake, or with `correct` does the same thing rightly. Usage: cases correct|wrong
// CASE... A line that a finding must name ends with the case's name. There are at least 3 ranks.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int rank, size, wrong;
static int table[8];
static MPI_Win win;

static int pick(int right, int mistaken) { return wrong ? mistaken : right; }

static void open_window(void) {
    static int memory[16];
    MPI_Win_create(memory, sizeof memory, sizeof *memory, MPI_INFO_NULL, WORLD, &win);
}

static MPI_Group group_of(int count, const int* ranks) {
    MPI_Group all, some;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, count, ranks, &some);
    MPI_Group_free(&all);
    return some;
}

static void message_type(void) {
    char data[16] = {0};
    MPI_Request request;
    if (rank == 0) MPI_Send(data, 4, MPI_INT, 1, 0, WORLD);  // message_type
    if (rank != 1) return;
    MPI_Irecv(data, 4, wrong ? MPI_FLOAT : MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD,
              &request);  // message_type
    MPI_Wait(&request, IGNORE);
}

// Messages with one tag are received in another order than they were probed in.
static void probed_type(void) {
    char data[8] = {0};
    MPI_Request sends[2];
    MPI_Message first, second;
    if (rank == 0) {
        MPI_Isend(data, 1, MPI_INT, 1, 0, WORLD, &sends[0]);
        MPI_Isend(data, 1, MPI_FLOAT, 1, 0, WORLD, &sends[1]);  // probed_type
        MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);
    } else if (rank == 1) {
        MPI_Mprobe(0, 0, WORLD, &first, IGNORE);
        MPI_Mprobe(0, 0, WORLD, &second, IGNORE);
        MPI_Mrecv(data, 1, wrong ? MPI_INT : MPI_FLOAT, &second, IGNORE);  // probed_type
        MPI_Mrecv(data, 1, MPI_INT, &first, IGNORE);
    }
}

static void derived_type(void) {
    static char data[1 << 20];
    MPI_Datatype type, members[] = {MPI_INT, rank == 1 && wrong ? MPI_LONG : MPI_DOUBLE};
    MPI_Type_create_struct(2, (int[]){2, 1}, (MPI_Aint[]){0, 8}, members, &type);
    MPI_Type_commit(&type);
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) MPI_Send_init(data, 1 << 15, type, 1, 0, WORLD, &request);  // derived_type
    if (rank == 1) MPI_Recv_init(data, 1 << 16, type, 0, 0, WORLD, &request);  // derived_type
    MPI_Type_free(&type);
    if (rank > 1) return;
    MPI_Start(&request);
    MPI_Wait(&request, IGNORE);
    MPI_Request_free(&request);
}

static void type_name(void) {
    long value = 0;
    if (rank == 0) MPI_Send(&value, 1, MPI_LONG, 1, 0, WORLD);                                  // type_name
    if (rank == 1) MPI_Recv(&value, 1, wrong ? MPI_LONG_LONG : MPI_LONG, 0, 0, WORLD, IGNORE);  // type_name
}

static void operation(void) {
    int value = 1;
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, wrong && rank == 2 ? MPI_MAX : MPI_SUM,
                  WORLD);  // operation
}

static void root(void) {
    MPI_Bcast(NULL, 0, MPI_INT, pick(0, rank == 2), WORLD);  // root
}

static void block_type(void) {
    char own[4] = {0}, *all = malloc(4 * size);
    int *counts = malloc(size * sizeof(int)), *places = malloc(size * sizeof(int));
    for (int each = 0; each < size; ++each) counts[each] = 1, places[each] = size - 1 - each;
    MPI_Gatherv(own, 1, wrong && rank == 2 ? MPI_FLOAT : MPI_INT, all, counts, places, MPI_INT, 1,
                WORLD);  // block_type
    free(all), free(counts), free(places);
}

static void bridge_type(void) {
    char data[4] = {0};
    MPI_Comm half, both;
    MPI_Comm_split(WORLD, rank == 0, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, rank == 0, 0, &both);
    const int from = rank == 0 ? 1 : rank == 2 ? MPI_ROOT : MPI_PROC_NULL;
    MPI_Bcast(data, 1, wrong && rank == 0 ? MPI_FLOAT : MPI_INT, from, both);  // bridge_type
    MPI_Comm_free(&both);
    MPI_Comm_free(&half);
}

// The receive has room to spare, and gets one element, so the mistake does no harm here.
static void receive_one(void* buffer, int count, MPI_Datatype type) {
    static const char zeros[8];
    MPI_Sendrecv(zeros, 1, type, 0, 0, buffer, count, type, 0, 0, MPI_COMM_SELF, IGNORE);  // receive_one
}

static void stack_overrun(void) {
    int local[6];
    receive_one(local + 2, pick(4, 5), MPI_INT);
}

static void static_overrun(void) { receive_one(table, pick(8, 9), MPI_INT); }

static void heap_overrun(void) {
    double* block = malloc(100 * sizeof *block);
    receive_one(block + 50, pick(50, 54), MPI_DOUBLE);
    free(block);
}

static void mapped_overrun(void) {
    double* block = malloc(64 << 20);
    receive_one(block, pick(8 << 20, 9 << 20), MPI_DOUBLE);
    free(block);
}

static void member_type(void) {
    struct {
        int count;
        double weights[2];
    } record;
    receive_one(record.weights, 2, wrong ? MPI_LONG : MPI_DOUBLE);
}

static void freed_window(void) {
    void* memory = malloc(64);
    MPI_Win_create(memory, 64, 1, MPI_INFO_NULL, WORLD, &win);  // freed_window
    if (wrong) free(memory);
    MPI_Win_fence(0, win);  // freed_window
    MPI_Win_free(&win);
    if (!wrong) free(memory);
}

static void changed_send(void) {
    int value = 1, got;
    MPI_Request request;
    MPI_Isend(&value, 1, MPI_INT, (rank + 1) % size, 0, WORLD, &request);  // changed_send
    MPI_Recv(&got, 1, MPI_INT, (rank + size - 1) % size, 0, WORLD, IGNORE);
    value = pick(1, 2);
    MPI_Wait(&request, IGNORE);  // changed_send
}

// Two columns of a matrix interleave, and have no byte in common.
static void overlap(void) {
    int matrix[5][2], ones[4] = {1, 1, 1, 1};
    MPI_Datatype column;
    MPI_Request requests[2];
    MPI_Type_vector(4, 1, 2, MPI_INT, &column);
    MPI_Type_commit(&column);
    MPI_Irecv(&matrix[0][0], 1, column, 0, 0, MPI_COMM_SELF, &requests[0]);                    // overlap
    MPI_Irecv(&matrix[pick(0, 1)][pick(1, 0)], 1, column, 0, 0, MPI_COMM_SELF, &requests[1]);  // overlap
    for (int each = 0; each < 2; ++each) MPI_Send(ones, 4, MPI_INT, 0, 0, MPI_COMM_SELF);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Type_free(&column);
}

static void send_two(int difference, MPI_Request* requests) {
    const int values[2] = {1, 1 + difference};
    for (int each = 0; each < 2; ++each) MPI_Send(&values[each], 1, MPI_INT, 0, 0, MPI_COMM_SELF);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void lost_data(void) {
    int got[2];
    MPI_Request requests[2];
    for (int each = 0; each < 2; ++each)
        MPI_Irecv(&got[pick(each, 0)], 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[each]);  // lost_data
    send_two(1, requests);
}

static void same_data(void) {
    int got[2];
    MPI_Request requests[2];
    for (int each = 0; each < 2; ++each)
        MPI_Irecv(&got[pick(each, 0)], 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[each]);  // same_data
    send_two(0, requests);
}

static void early_ready(void) {
    int value = 0;
    MPI_Request request;
    if (rank == 1 && !wrong) MPI_Irecv(&value, 1, MPI_INT, 0, 0, WORLD, &request);
    MPI_Barrier(WORLD);
    if (rank == 0) MPI_Rsend(&value, 1, MPI_INT, 1, 0, WORLD);  // early_ready
    if (rank != 1) return;
    if (wrong) MPI_Probe(0, 0, WORLD, IGNORE);
    if (wrong) MPI_Irecv(&value, 1, MPI_INT, 0, 0, WORLD, &request);
    MPI_Wait(&request, IGNORE);
}

static void ring_of_sends(void) {
    const int receives_first = rank == 0 && !wrong;
    for (int lap = 0, value = 0; lap < 3; ++lap) {
        if (receives_first) MPI_Recv(&value, 1, MPI_INT, size - 1, 0, WORLD, IGNORE);
        MPI_Send(&value, 1, MPI_INT, (rank + 1) % size, 0, WORLD);  // ring_of_sends
        if (!receives_first) MPI_Recv(&value, 1, MPI_INT, (rank + size - 1) % size, 0, WORLD, IGNORE);
    }
}

static void early_return(void) {
    int value = 0;
    if (rank == 1 && wrong) MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, IGNORE);  // early_return
    MPI_Bcast(&value, 1, MPI_INT, 0, WORLD);                                    // early_return
    if (rank == 0) MPI_Ssend(&value, 1, MPI_INT, 1, 0, WORLD);
    if (rank == 1 && !wrong) MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, IGNORE);
}

static void lost_request(void) {
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_SELF, &request);  // lost_request
    if (!wrong) MPI_Wait(&request, IGNORE);
}

static void unreceived(void) {
    static int value;
    MPI_Request request;
    if (rank == 0) MPI_Isend(&value, 1, MPI_INT, 2, 77, WORLD, &request);  // unreceived
    if (rank == 0) MPI_Request_free(&request);
    if (rank == 2 && !wrong) MPI_Recv(&value, 1, MPI_INT, 0, 77, WORLD, IGNORE);
}

static void open_file(void) {
    MPI_File file;
    MPI_File_open(MPI_COMM_SELF, "/dev/null", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);  // open_file
    if (!wrong) MPI_File_close(&file);
}

static void leak(void) {
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy);  // leak
    if (!wrong) MPI_Comm_free(&copy);
}

static void unfenced(void) {
    open_window();
    MPI_Win_fence(0, win);
    if (rank == 0) MPI_Put(table, 1, MPI_INT, 1, 0, 1, MPI_INT, win);  // unfenced
    if (!wrong) MPI_Win_fence(0, win);
    MPI_Win_free(&win);  // unfenced
}

static void no_put(void) {
    open_window();
    MPI_Win_fence(rank == pick(2, 1) ? MPI_MODE_NOPUT : 0, win);       // no_put
    if (rank == 0) MPI_Put(table, 1, MPI_INT, 1, 0, 1, MPI_INT, win);  // no_put
    MPI_Win_fence(0, win);
    MPI_Win_free(&win);
}

static void changed_get(void) {
    int got[2];
    open_window();
    MPI_Win_fence(0, win);
    MPI_Get(got, 1, MPI_INT, (rank + 1) % size, 0, 1, MPI_INT, win);  // changed_get
    got[pick(1, 0)] = 5;
    MPI_Win_fence(0, win);  // changed_get
    MPI_Win_free(&win);
}

static void fence_race(void) {
    int value = 0;
    open_window();
    MPI_Win_fence(0, win);
    if (rank == 1) MPI_Put(&value, 1, MPI_INT, 0, 3, 1, MPI_INT, win);  // fence_race
    if (!wrong) MPI_Win_fence(0, win);
    if (rank == 2) MPI_Get(&value, 1, MPI_INT, 0, 3, 1, MPI_INT, win);  // fence_race
    MPI_Win_fence(0, win);
    MPI_Win_free(&win);
}

static void atomic_race(void) {
    char one[4] = {0};
    open_window();
    MPI_Datatype type = wrong && rank == 2 ? MPI_FLOAT : MPI_INT;
    MPI_Win_fence(0, win);
    MPI_Accumulate(one, 1, type, 0, 0, 1, type, MPI_SUM, win);  // atomic_race
    MPI_Win_fence(0, win);
    MPI_Win_free(&win);
}

static void start_race(void) {
    open_window();
    MPI_Group others = rank == 0 ? group_of(2, (int[]){1, 2}) : group_of(1, (int[]){0});
    if (rank == 0) {
        MPI_Win_post(others, 0, win);
        MPI_Win_wait(win);
    } else if (rank <= 2) {
        MPI_Win_start(others, 0, win);
        MPI_Put(table, 2, MPI_INT, 0, rank * pick(2, 1), 2, MPI_INT, win);  // start_race
        MPI_Win_complete(win);
    }
    MPI_Group_free(&others);
    MPI_Win_free(&win);
}

// The message orders the two puts only if the first has been flushed.
static void passive_race(void) {
    open_window();
    MPI_Win_lock_all(0, win);
    if (rank == 1) {
        MPI_Put(table, 1, MPI_INT, 0, 0, 1, MPI_INT, win);  // passive_race
        wrong ? MPI_Win_flush_local(0, win) : MPI_Win_flush(0, win);
        MPI_Send(NULL, 0, MPI_INT, 2, 0, WORLD);
    } else if (rank == 2) {
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, WORLD, IGNORE);
        MPI_Put(table, 1, MPI_INT, 0, 0, 1, MPI_INT, win);  // passive_race
    }
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
}

// Here a lock that is made of atomic operations orders the ranks, which no message shows.
static void own_race(void) {
    const int taken = 1, vacant = 0;
    int seen;
    open_window();
    MPI_Win_lock_all(0, win);
    do {
        MPI_Compare_and_swap(&taken, &vacant, &seen, MPI_INT, 0, 8, win);
        MPI_Win_flush(0, win);
    } while (seen != vacant);
    MPI_Put(&rank, 1, MPI_INT, 0, 0, 1, MPI_INT, win);  // own_race
    if (!wrong) MPI_Win_flush(0, win);
    MPI_Get(&seen, 1, MPI_INT, 0, 0, 1, MPI_INT, win);  // own_race
    MPI_Win_flush(0, win);
    MPI_Accumulate(&vacant, 1, MPI_INT, 0, 8, 1, MPI_INT, MPI_REPLACE, win);
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
}

// Only for Open MPI's face.
static void aliased(void) {
    int value = 1;
    MPI_Allreduce(wrong ? &value : MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, WORLD);  // aliased
}

// The next three end the job.
static void count(void) {
    MPI_Bcast(table, rank == 2 ? pick(4, 2) : 4, MPI_INT, 0, WORLD);  // count
}

static void bad_rank(void) {
    if (rank == 0) MPI_Send(NULL, 0, MPI_INT, pick(MPI_PROC_NULL, size), 0, WORLD);  // bad_rank
}

static void wrong_tag(void) {
    if (rank == 0) MPI_Send(NULL, 0, MPI_INT, 1, 1, WORLD);
    if (rank == 1) MPI_Recv(NULL, 0, MPI_INT, 0, pick(1, 2), WORLD, IGNORE);  // wrong_tag
}

// Prints by how many KiB the rank grew in the last nine tenths of a run of every kind of call.
static void long_run(void) {
    enum { laps = 20000 };
    struct rusage early, late;
    open_window();
    for (int lap = 0, value = 0, got; lap < laps; ++lap) {
        MPI_Request request;
        MPI_Comm copy;
        MPI_Comm_dup(WORLD, &copy);
        MPI_Isend(&value, 1, MPI_INT, (rank + 1) % size, lap, copy, &request);
        MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, lap, copy, IGNORE);
        MPI_Wait(&request, IGNORE);
        MPI_Allreduce(&value, &got, 1, MPI_INT, MPI_SUM, copy);
        MPI_Comm_free(&copy);
        MPI_Win_fence(0, win);
        MPI_Put(table, 1, MPI_INT, (rank + 1) % size, 0, 1, MPI_INT, win);
        if (lap == laps / 10) getrusage(RUSAGE_SELF, &early);
    }
    getrusage(RUSAGE_SELF, &late);
    MPI_Win_fence(0, win);
    MPI_Win_free(&win);
    printf("grew %ld\n", late.ru_maxrss - early.ru_maxrss);
}

#define CASE(name) \
    { #name, name }
static const struct {
    const char* name;
    void (*run)(void);
} cases[] = {
    CASE(message_type), CASE(probed_type),    CASE(derived_type), CASE(type_name),     CASE(operation),
    CASE(root),         CASE(block_type),     CASE(bridge_type),  CASE(stack_overrun), CASE(static_overrun),
    CASE(heap_overrun), CASE(mapped_overrun), CASE(member_type),  CASE(freed_window),  CASE(changed_send),
    CASE(overlap),      CASE(lost_data),      CASE(same_data),    CASE(early_ready),   CASE(ring_of_sends),
    CASE(early_return), CASE(lost_request),   CASE(unreceived),   CASE(open_file),     CASE(leak),
    CASE(unfenced),     CASE(no_put),         CASE(changed_get),  CASE(fence_race),    CASE(atomic_race),
    CASE(start_race),   CASE(passive_race),   CASE(own_race),     CASE(aliased),       CASE(count),
    CASE(bad_rank),     CASE(wrong_tag),      CASE(long_run)};

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    wrong = strcmp(argv[1], "wrong") == 0;
    int ran = 0;
    for (int word = 2; word < argc; ++word)
        for (size_t each = 0; each < sizeof cases / sizeof *cases; ++each)
            if (strcmp(argv[word], cases[each].name) == 0) {
                cases[each].run();
                MPI_Barrier(WORLD);
                ++ran;
            }
    if (rank == 0) printf("ran %d\n", ran);
    MPI_Finalize();
    return 0;
}
