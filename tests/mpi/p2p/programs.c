/* Random legal programs, in which all ranks send to all, against a model of MPI's matching order. */
#include "messages.h"

enum { EACH = 40, TAGS = 4 };
enum Way { RECEIVE, POST, PROBE, POLL, CLAIM, WAYS };

typedef struct {
    int tag, bytes, taken;
} Letter;

typedef struct {
    int source, index;
    unsigned char* data;
    MPI_Request request;
} Pending;

/* Every rank sends the same letters to each, so all know what they will get. */
static Letter* letters;

static Letter* letter(int source, int index) { return &letters[source * EACH + index]; }
static int key_of(int source, int index) { return source * EACH + index; }

/* The model: of one sender's messages that fit, the oldest not yet taken. */
static int oldest(int source, int tag) {
    for (int index = 0; index < EACH; index++)
        if (!letter(source, index)->taken && (tag == MPI_ANY_TAG || tag == letter(source, index)->tag))
            return index;
    return -1;
}

static void check_status(const MPI_Status* status, int source, int index) {
    CHECK(index >= 0 && status->MPI_SOURCE == source);
    CHECK(status->MPI_TAG == letter(source, index)->tag && bytes_in(status) == letter(source, index)->bytes);
}

/* Any sender may answer a wildcard, but only with the message that the model gives for it. */
static void take(enum Way way, int source, int tag, unsigned char* room) {
    MPI_Status status;
    MPI_Message claimed;
    if (way == PROBE) MPI_Probe(source, tag, WORLD, &status);
    for (int found = 0; way == POLL && !found;) MPI_Iprobe(source, tag, WORLD, &found, &status);
    if (way == CLAIM) MPI_Mprobe(source, tag, WORLD, &claimed, &status);
    if (way != RECEIVE) {
        CHECK(source == MPI_ANY_SOURCE || source == status.MPI_SOURCE);
        source = status.MPI_SOURCE;
        check_status(&status, source, oldest(source, tag));
    }
    if (way == CLAIM)
        MPI_Mrecv(room, LARGE, MPI_BYTE, &claimed, &status);
    else
        MPI_Recv(room, LARGE, MPI_BYTE, source, tag, WORLD, &status);
    if (source == MPI_ANY_SOURCE) source = status.MPI_SOURCE;
    const int index = oldest(source, tag);
    check_status(&status, source, index);
    CHECK(intact(room, letter(source, index)->bytes, key_of(source, index)));
    letter(source, index)->taken = 1;
}

static void send_letter(int index, MPI_Request* requests) {
    const Letter* mine = letter(world_rank, index);
    const unsigned char* data = message(mine->bytes, key_of(world_rank, index));
    for (int to = 0; to < world_size; to++)
        (index % 5 == 0 ? MPI_Issend : MPI_Isend)(data, mine->bytes, MPI_BYTE, to, mine->tag, WORLD,
                                                  &requests[to]);
}

TEST(random_programs_match_as_the_model_does) {
    const int total = world_size * EACH;
    MPI_Request* sends = scratch(total * sizeof(MPI_Request));
    Pending* pending = scratch(total * sizeof *pending);
    unsigned char* room = scratch(LARGE);
    int sent = 0, posted = 0;
    letters = scratch(total * sizeof *letters);
    for (int i = 0; i < total; i++)
        letters[i] = (Letter){(int)shared_random(TAGS), sizes[shared_random(SIZES - 1)], 0};

    for (int step = 0; step < total; step++) {
        /* The ranks draw alike, but wildcards soon leave them wanting different letters. */
        int wanted = (int)shared_random(total);
        const enum Way way = (enum Way)shared_random(WAYS);
        const int any_source = shared_random(3) == 0, any_tag = shared_random(3) == 0;
        while (letters[wanted].taken) wanted = (wanted + 1) % total;
        const int source = wanted / EACH, tag = any_tag ? MPI_ANY_TAG : letters[wanted].tag;
        /* No rank blocks before it has sent everything. Until then, receives are posted among the sends. */
        if (sent < EACH) send_letter(sent, sends + (size_t)sent * world_size), sent++;
        if (way != POST && sent == EACH) {
            take(way, any_source ? MPI_ANY_SOURCE : source, tag, room);
            continue;
        }
        Pending* next = &pending[posted++];
        Letter* expected = letter(source, oldest(source, tag));
        *next = (Pending){source, oldest(source, tag), scratch(expected->bytes), MPI_REQUEST_NULL};
        MPI_Irecv(next->data, expected->bytes, MPI_BYTE, source, tag, WORLD, &next->request);
        expected->taken = 1;
    }
    for (Pending* each = pending; each != pending + posted; each++) {
        MPI_Status status;
        MPI_Wait(&each->request, &status);
        check_status(&status, each->source, each->index);
        CHECK(intact(each->data, bytes_in(&status), key_of(each->source, each->index)));
    }
    MPI_Waitall(total, sends, MPI_STATUSES_IGNORE);
}
