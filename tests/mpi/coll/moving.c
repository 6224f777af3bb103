/* Collectives that only move data. Arguments that do not matter at a rank are given nonsense. */
#include "model.h"

enum { ALL = -1 };

/* The blocks of a buffer that has one for each peer. */
typedef struct {
    int counts[MOST_RANKS], firsts[MOST_RANKS], length;
} Blocks;

/* Block i is between peer i and `partner`. */
static Blocks lay_out(const Case* c, int varied, int outgoing, int partner) {
    Blocks blocks = {.length = c->peers * c->count};
    for (int i = 0; i < c->peers; i++) {
        int from = outgoing ? partner : c->peer[i], to = outgoing ? c->peer[i] : partner;
        /* In place, what a pair sends must be as long as what it gets. */
        int swap = c->in_place && partner != ALL && from > to;
        blocks.counts[i] = varied ? varied_count(c, swap ? to : from, swap ? from : to) : c->count;
        blocks.firsts[i] = i * c->count;
    }
    if (varied) blocks.length = place_blocks(c->peers, blocks.counts, blocks.firsts);
    return blocks;
}

static Vector filled(const Case* c, const Shape* shape, const Blocks* blocks, int outgoing, int partner) {
    Vector vector = new_vector(shape, blocks->length);
    for (int i = 0; i < c->peers; i++)
        put_block(vector, blocks->firsts[i], blocks->counts[i], outgoing ? partner : c->peer[i],
                  outgoing ? c->peer[i] : partner);
    return vector;
}

static Vector own_block(const Shape* shape, int count, int from, int to) {
    Vector vector = new_vector(shape, count);
    put_block(vector, 0, count, from, to);
    return vector;
}

/* A buffer, count and datatype as arguments. */
typedef struct {
    void* buffer;
    int count;
    MPI_Datatype type;
} Given;

static Given given(int matters, Vector vector, int count) {
    return matters ? (Given){vector.base, count, vector.shape->type} : (Given){NULL, -1, MPI_DATATYPE_NULL};
}

static const Given in_place = {MPI_IN_PLACE, -1, MPI_DATATYPE_NULL};

static void check_bcast(const Case* c) {
    const Shape* shape = any_shape(c->salt + world_rank);
    Vector expected = own_block(shape, c->count, c->world_root, ALL);
    Vector data = c->is_root ? own_block(shape, c->count, world_rank, ALL) : new_vector(shape, c->count);
    Given g = given(c->is_root || c->has_block, data, c->count);
    COLLECTIVE(c->form, Bcast, bcast, g.buffer, g.count, g.type, c->root, c->comm);
    CHECK(!g.buffer || same(data, expected));
}

/* To the root, or to everyone. */
static void check_gathering(const Case* c, int varied, int everyone) {
    int receives = everyone || c->is_root, count = varied ? varied_count(c, world_rank, ALL) : c->count;
    Blocks blocks = lay_out(c, varied, 0, ALL);
    Vector all = new_vector(c->received, blocks.length);
    Given s = given(everyone || c->has_block, own_block(c->sent, count, world_rank, ALL), count);
    Given r = given(receives, all, c->count);
    const int *counts = receives ? blocks.counts : NULL, *firsts = receives ? blocks.firsts : NULL;
    if (c->in_place && receives) {
        put_block(all, blocks.firsts[c->rank], count, world_rank, ALL);
        s = in_place;
    }
    if (everyone && varied)
        COLLECTIVE(c->form, Allgatherv, allgatherv, s.buffer, s.count, s.type, r.buffer, counts, firsts,
                   r.type, c->comm);
    else if (everyone)
        COLLECTIVE(c->form, Allgather, allgather, s.buffer, s.count, s.type, r.buffer, r.count, r.type,
                   c->comm);
    else if (varied)
        COLLECTIVE(c->form, Gatherv, gatherv, s.buffer, s.count, s.type, r.buffer, counts, firsts, r.type,
                   c->root, c->comm);
    else
        COLLECTIVE(c->form, Gather, gather, s.buffer, s.count, s.type, r.buffer, r.count, r.type, c->root,
                   c->comm);
    CHECK(!receives || same(all, filled(c, c->received, &blocks, 0, ALL)));
}

static void check_scattering(const Case* c, int varied) {
    int count = varied ? varied_count(c, ALL, world_rank) : c->count, stays = c->in_place && c->is_root;
    Blocks blocks = lay_out(c, varied, 1, ALL);
    Vector all = filled(c, c->sent, &blocks, 1, ALL), mine = new_vector(c->received, count);
    Given s = given(c->is_root, all, c->count), r = stays ? in_place : given(c->has_block, mine, count);
    const int *counts = c->is_root ? blocks.counts : NULL, *firsts = c->is_root ? blocks.firsts : NULL;
    if (varied)
        COLLECTIVE(c->form, Scatterv, scatterv, s.buffer, counts, firsts, s.type, r.buffer, r.count, r.type,
                   c->root, c->comm);
    else
        COLLECTIVE(c->form, Scatter, scatter, s.buffer, s.count, s.type, r.buffer, r.count, r.type, c->root,
                   c->comm);
    CHECK(stays || !c->has_block || same(mine, own_block(c->received, count, ALL, world_rank)));
    CHECK(same(all, filled(c, c->sent, &blocks, 1, ALL)));
}

/* The same blocks for MPI_Alltoallw. Every other one goes by a second datatype of the same layout. */
typedef struct {
    int bytes[MOST_RANKS];
    MPI_Datatype types[MOST_RANKS], twin;
} Typed;

static Typed typed(const Case* c, const Blocks* blocks, const Shape* shape) {
    Typed result;
    MPI_Type_dup(shape->type, &result.twin);
    for (int i = 0; i < c->peers; i++) {
        result.bytes[i] = blocks->firsts[i] * shape->extent * (int)sizeof(unsigned);
        result.types[i] = blocks->counts[i] == 0 ? MPI_DATATYPE_NULL : i % 2 ? result.twin : shape->type;
    }
    return result;
}

static void check_exchange(const Case* c, char kind) {
    Blocks out = lay_out(c, kind != ' ', 1, world_rank), in = lay_out(c, kind != ' ', 0, world_rank);
    Vector all =
        c->in_place ? filled(c, c->received, &in, 1, world_rank) : new_vector(c->received, in.length);
    Given s = c->in_place ? in_place : given(1, filled(c, c->sent, &out, 1, world_rank), c->count);
    const int* counts = c->in_place ? NULL : out.counts;
    if (kind == 'w') {
        Typed sent = typed(c, &out, c->sent), received = typed(c, &in, c->received);
        COLLECTIVE(c->form, Alltoallw, alltoallw, s.buffer, counts, counts ? sent.bytes : NULL,
                   counts ? sent.types : NULL, all.base, in.counts, received.bytes, received.types, c->comm);
        MPI_Type_free(&sent.twin);
        MPI_Type_free(&received.twin);
    } else if (kind == 'v') {
        COLLECTIVE(c->form, Alltoallv, alltoallv, s.buffer, counts, counts ? out.firsts : NULL, s.type,
                   all.base, in.counts, in.firsts, c->received->type, c->comm);
    } else {
        COLLECTIVE(c->form, Alltoall, alltoall, s.buffer, s.count, s.type, all.base, c->count,
                   c->received->type, c->comm);
    }
    CHECK(same(all, filled(c, c->received, &in, 0, world_rank)));
}

/* The root enters last, and until it has, nobody else's barrier may be over. */
static void check_barrier(const Case* c) {
    int done = 0;
    if (c->form == BLOCKING) {
        double entered = MPI_Wtime(), latest = 0, left = 0;
        MPI_Barrier(c->comm);
        left = MPI_Wtime();
        MPI_Allreduce(&entered, &latest, 1, MPI_DOUBLE, MPI_MAX, c->comm);
        CHECK(left >= latest);
        return;
    }
    if (c->form == PERSISTENT) MPI_Barrier_init(c->comm, MPI_INFO_NULL, &running);
    if (c->is_root) MPI_Barrier(MPI_COMM_WORLD);
    if (c->form == PERSISTENT)
        MPI_Start(&running);
    else
        MPI_Ibarrier(c->comm, &running);
    if (!c->is_root) {
        for (int i = 0; i < 20 && !done; i++) MPI_Request_get_status(running, &done, MPI_STATUS_IGNORE);
        CHECK(!done || !c->has_block);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Wait(&running, MPI_STATUS_IGNORE);
    if (c->form == PERSISTENT) MPI_Request_free(&running);
}

#define MODEL_TEST(name, call)                       \
    static void name##_case(const Case* c) { call; } \
    TEST(name##_matches_model) { for_each_case(name##_case, 1); }

MODEL_TEST(barrier, check_barrier(c))
MODEL_TEST(bcast, check_bcast(c))
MODEL_TEST(gather, check_gathering(c, 0, 0))
MODEL_TEST(gatherv, check_gathering(c, 1, 0))
MODEL_TEST(allgather, check_gathering(c, 0, 1))
MODEL_TEST(allgatherv, check_gathering(c, 1, 1))
MODEL_TEST(scatter, check_scattering(c, 0))
MODEL_TEST(scatterv, check_scattering(c, 1))
MODEL_TEST(alltoall, check_exchange(c, ' '))
MODEL_TEST(alltoallv, check_exchange(c, 'v'))
MODEL_TEST(alltoallw, check_exchange(c, 'w'))
