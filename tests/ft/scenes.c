/* Usage: scenes NAME [SEED]. Each is a job in which ranks die. Every survivor prints one line. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define REQUIRE(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))
#define RAISES(call, expected) REQUIRE(class_of(call) == (expected))
#define FAILS(call) RAISES(call, MPIX_ERR_PROC_FAILED)
#define WORKS(call) RAISES(call, MPI_SUCCESS)

enum { LARGE = 1 << 18, MOST_RANKS = 16 };

static int rank, size;
static unsigned seed;
static int large[LARGE];
static unsigned long long digest; /* Of what must be the same at every survivor. */

static void fail(int line, const char* condition) {
    fprintf(stderr, "rank %d, line %d: %s\n", rank, line, condition);
    MPI_Abort(WORLD, 1);
}

static int class_of(int code) {
    MPI_Error_class(code, &code);
    return code;
}

static void remember(int value) { digest = digest * 1000003 + (unsigned)value; }

static int size_of(MPI_Comm comm) {
    int members = 0;
    MPI_Comm_size(comm, &members);
    return members;
}

static void kill_rank(int victim) {
    if (rank == victim) raise(SIGKILL);
}

/* The world ranks of a group's members, as bits. It frees the group. */
static int members_of(MPI_Group group) {
    MPI_Group world;
    int count = 0, bits = 0;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_size(group, &count);
    for (int member = 0, there = 0; member < count; member++) {
        MPI_Group_translate_ranks(group, 1, &member, world, &there);
        bits |= 1 << there;
    }
    MPI_Group_free(&world);
    MPI_Group_free(&group);
    return bits;
}

static int failed_in(MPI_Comm comm) {
    MPI_Group failed;
    WORKS(MPIX_Comm_get_failed(comm, &failed));
    return members_of(failed);
}

static int members_in(MPI_Comm comm) {
    MPI_Group group;
    MPI_Comm_group(comm, &group);
    return members_of(group);
}

static void point_to_point(void) {
    MPI_Request requests[2];
    MPI_Message message;
    int value = rank, flag = 0;
    if (rank != 1) {
        MPI_Irecv(&flag, 1, MPI_INT, 1, 5, WORLD, &requests[0]);
        MPI_Isend(large, LARGE, MPI_INT, 1, 5, WORLD, &requests[1]);
        MPI_Send(&value, 1, MPI_INT, 1, 0, WORLD);
    }
    for (int other = 1; rank == 1 && other < size; other++)
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    kill_rank(1);
    FAILS(MPI_Wait(&requests[0], MPI_STATUS_IGNORE));
    FAILS(MPI_Wait(&requests[1], MPI_STATUS_IGNORE));
    FAILS(MPI_Send(&value, 1, MPI_INT, 1, 0, WORLD));
    FAILS(MPI_Recv(&value, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE));
    FAILS(MPI_Sendrecv_replace(&value, 1, MPI_INT, 1, 0, 1, 0, WORLD, MPI_STATUS_IGNORE));
    FAILS(MPI_Probe(1, 0, WORLD, MPI_STATUS_IGNORE));
    FAILS(MPI_Improbe(1, 0, WORLD, &flag, &message, MPI_STATUS_IGNORE));
    REQUIRE(failed_in(WORLD) == 1 << 1 && failed_in(MPI_COMM_SELF) == 0);
    if (rank == 0) WORKS(MPI_Send(large, LARGE, MPI_INT, 2, 0, WORLD));
    if (rank == 2) WORKS(MPI_Recv(large, LARGE, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE));
}

static void wildcards(void) {
    MPI_Request request;
    MPI_Status status;
    MPI_Group acknowledged;
    int value = 0, flag = 1, index = -1, count = -1;
    kill_rank(1);
    if (rank == 2) {
        WORKS(MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE));
        WORKS(MPI_Send(&rank, 1, MPI_INT, 0, 0, WORLD));
    }
    if (rank != 0) return;
    WORKS(MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &request));
    FAILS(MPI_Recv(&count, 1, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, &status));
    FAILS(MPI_Sendrecv(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, &count, 1, MPI_INT, MPI_ANY_SOURCE, 1, WORLD,
                       &status));
    FAILS(MPI_Probe(MPI_ANY_SOURCE, 0, WORLD, &status));
    FAILS(MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &flag, &status));
    RAISES(MPI_Wait(&request, &status), MPIX_ERR_PROC_FAILED_PENDING);
    RAISES(MPI_Test(&request, &flag, &status), MPIX_ERR_PROC_FAILED_PENDING);
    RAISES(MPI_Waitany(1, &request, &index, &status), MPIX_ERR_PROC_FAILED_PENDING);
    REQUIRE(!flag && index == 0);
    RAISES(MPI_Waitall(1, &request, &status), MPI_ERR_IN_STATUS);
    RAISES(status.MPI_ERROR, MPIX_ERR_PROC_FAILED_PENDING);
    RAISES(MPI_Waitsome(1, &request, &count, &index, &status), MPI_ERR_IN_STATUS);
    REQUIRE(request != MPI_REQUEST_NULL);

    WORKS(MPIX_Comm_ack_failed(WORLD, 0, &count));
    REQUIRE(count == 0);
    WORKS(MPIX_Comm_ack_failed(WORLD, size, &count));
    WORKS(MPIX_Comm_failure_get_acked(WORLD, &acknowledged));
    REQUIRE(count == 1 && members_of(acknowledged) == 1 << 1);
    WORKS(MPI_Test(&request, &flag, &status));
    WORKS(MPI_Send(&rank, 1, MPI_INT, 2, 0, WORLD));
    WORKS(MPI_Wait(&request, &status));
    REQUIRE(!flag && value == 2 && status.MPI_SOURCE == 2);
}

/* A result that comes without an error must be right. */
static int one_collective(MPI_Comm comm, unsigned choice) {
    const int members = size_of(comm), count = choice / 8 % 2 ? LARGE / MOST_RANKS / 2 : 1;
    const int root = (int)(choice / 16 % members), last = count * members - 1;
    int *sent = large, *received = large + LARGE / 2, own = 0, error = MPI_SUCCESS, right = 1;
    MPI_Request request;
    MPI_Comm made;
    MPI_Comm_rank(comm, &own);
    for (int i = 0; i <= last; i++) sent[i] = own + 1;
    received[count - 1] = received[last] = 0;
    const int total = members * (members + 1) / 2;
    switch (choice % 8) {
        case 0: return MPI_Barrier(comm);
        case 1:
            error = MPI_Bcast(sent, count, MPI_INT, root, comm);
            right = sent[count - 1] == root + 1;
            break;
        case 2:
            error = MPI_Allreduce(sent, received, count, MPI_INT, MPI_SUM, comm);
            for (int i = 0; i < count; i++) right &= received[i] == total;
            break;
        case 3:
            error = MPI_Reduce(sent, received, count, MPI_INT, MPI_SUM, root, comm);
            right = own != root || received[count - 1] == total;
            break;
        case 4:
            error = MPI_Alltoall(sent, count, MPI_INT, received, count, MPI_INT, comm);
            right = received[last] == members;
            break;
        case 5:
            MPI_Iallgather(sent, count, MPI_INT, received, count, MPI_INT, comm, &request);
            error = MPI_Wait(&request, MPI_STATUS_IGNORE);
            right = received[last] == members;
            break;
        case 6:
            error = MPI_Scan(sent, received, count, MPI_INT, MPI_SUM, comm);
            right = received[count - 1] == (own + 1) * (own + 2) / 2;
            break;
        default:
            error = count == 1 ? MPI_Comm_dup(comm, &made) : MPI_Comm_split(comm, own % 2, 0, &made);
            if (!error) MPI_Comm_free(&made);
    }
    REQUIRE(error || right);
    return error;
}

/* Nobody revokes: a survivor leaves at its first error, and the others must not wait for it. */
static void collectives(void) {
    const int victim = rand_r(&seed) % size, calls_before = rand_r(&seed) % 2 * 60;
    for (int call = 0;; call++) {
        if (call == calls_before) kill_rank(victim);
        const int error = one_collective(WORLD, rand_r(&seed));
        if (!error) continue;
        FAILS(error);
        break;
    }
    MPI_Comm shrunk;
    WORKS(MPIX_Comm_shrink(WORLD, &shrunk));
    REQUIRE(members_in(shrunk) == (1 << size) - 1 - (1 << victim) && failed_in(WORLD) == 1 << victim);
    for (unsigned choice = 0; choice < 32; choice++) WORKS(one_collective(shrunk, choice));
}

static void acknowledging(void) {
    int flag = ~(1 << rank), count = 0;
    kill_rank(0);
    FAILS(MPIX_Comm_agree(WORLD, &flag));
    REQUIRE(flag == ~((1 << size) - 2) && failed_in(WORLD) == 1);
    if (rank != 2) WORKS(MPIX_Comm_failure_ack(WORLD));
    FAILS(MPIX_Comm_agree(WORLD, &flag));
    WORKS(MPIX_Comm_ack_failed(WORLD, 1, &count));
    WORKS(MPIX_Comm_agree(WORLD, &flag));
}

static void intercommunicator(void) {
    MPI_Comm half, inter, shrunk;
    MPI_Group remote;
    int flag = 0;
    MPI_Comm_split(WORLD, rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, 1 - rank % 2, 0, &inter);
    MPIX_Comm_agree(WORLD, &flag);
    kill_rank(0);
    while (MPI_Barrier(inter) == MPI_SUCCESS) continue;
    WORKS(MPIX_Comm_shrink(inter, &shrunk));
    MPI_Comm_remote_group(shrunk, &remote);
    REQUIRE((members_in(shrunk) | members_of(remote)) == (1 << size) - 2);
    WORKS(MPI_Barrier(shrunk));
}

static void die(int signal_number) {
    (void)signal_number;
    raise(SIGKILL);
}

/* The first ranks, which lead in turn, and one other die at moments that fall anywhere within calls. */
static int doom_some(void) {
    const int doomed = 7 | 1 << (3 + rand_r(&seed) % (size - 3));
    int microseconds = 1;
    for (int each = 0; each <= rank; each++) microseconds += rand_r(&seed) % 2 * (rand_r(&seed) % 4000);
    const struct itimerval soon = {.it_value = {.tv_usec = microseconds}};
    int flag = 0;
    MPIX_Comm_agree(WORLD, &flag);
    signal(SIGALRM, die);
    if (doomed >> rank & 1) setitimer(ITIMER_REAL, &soon, NULL);
    return doomed;
}

static void deaths_while_agreeing(void) {
    const int doomed = doom_some();
    for (int voters = doomed, round = 0, count = 0; voters & doomed; round++) {
        int flag = ~(1 << rank) ^ (round % 128) << MOST_RANKS;
        const int error = class_of(MPIX_Comm_agree(WORLD, &flag));
        voters = ~flag & ((1 << MOST_RANKS) - 1);
        REQUIRE(error == MPI_SUCCESS || error == MPIX_ERR_PROC_FAILED);
        REQUIRE(~flag >> MOST_RANKS == round % 128 && (voters | failed_in(WORLD)) == (1 << size) - 1);
        remember(flag);
        remember(error);
        if (error) MPIX_Comm_ack_failed(WORLD, size, &count);
    }
}

static void deaths_while_shrinking(void) {
    const unsigned first_choice = seed;
    const int doomed = doom_some();
    MPI_Comm comm = WORLD, shrunk;
    for (unsigned round = 0; members_in(comm) & doomed; round++) {
        MPI_Request request = MPI_REQUEST_NULL;
        const int error = class_of(one_collective(comm, first_choice + round));
        REQUIRE(error == MPI_SUCCESS || error == MPIX_ERR_PROC_FAILED || error == MPIX_ERR_REVOKED);
        if (error || rank == 1) MPIX_Comm_revoke(comm);
        WORKS(round % 2 ? MPIX_Comm_shrink(comm, &shrunk) : MPIX_Comm_ishrink(comm, &shrunk, &request));
        WORKS(MPI_Wait(&request, MPI_STATUS_IGNORE));
        if (comm != WORLD) MPI_Comm_free(&comm);
        comm = shrunk;
        remember(members_in(comm));
    }
    REQUIRE(members_in(comm) == (1 << size) - 1 - doomed);
    WORKS(one_collective(comm, 2));
}

/* Rank 2 dies within MPI_Finalize. Only then is a message received whose sender is in there too. */
static void finalizing(void) {
    MPI_Request request;
    kill_rank(1);
    if (rank == 0) {
        large[LARGE - 1] = 42;
        MPI_Isend(large, LARGE, MPI_INT, size - 1, 0, WORLD, &request);
        MPI_Request_free(&request);
    } else if (rank == size - 1) {
        while (failed_in(WORLD) != (1 << 1 | 1 << 2)) usleep(1000);
        WORKS(MPI_Recv(large, LARGE, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE));
        REQUIRE(large[LARGE - 1] == 42);
    } else if (rank == 2) {
        signal(SIGALRM, die);
        ualarm(100 * 1000, 0);
    }
}

static void everyone_dies(void) { exit(3); }

static void fatal_handler(void) {
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    kill_rank(1);
    MPI_Barrier(WORLD);
}

#define SCENE(name) \
    if (strcmp(argv[1], #name) == 0) scene = name

int main(int argc, char** argv) {
    void (*scene)(void) = NULL;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    seed = argc > 2 ? (unsigned)atoi(argv[2]) : 1;
    SCENE(point_to_point);
    SCENE(wildcards);
    SCENE(collectives);
    SCENE(acknowledging);
    SCENE(intercommunicator);
    SCENE(deaths_while_agreeing);
    SCENE(deaths_while_shrinking);
    SCENE(finalizing);
    SCENE(everyone_dies);
    SCENE(fatal_handler);
    REQUIRE(size <= MOST_RANKS);
    if (!scene) return 2;
    scene();
    WORKS(MPI_Finalize());
    printf("survived %llx\n", digest);
    return 0;
}
