#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

static Vector own_input(const Case* c, int count) {
    Vector vector = new_vector(c->sent, count);
    put_block(vector, 0, count, world_rank, 0);
    return vector;
}

/* Over the first `ranks` peers, for `count` elements from `first`. */
static void put_reduced(const Case* c, Vector vector, int ranks, int first, int count) {
    for (int i = 0; i < count; i++) {
        Item result = item_of(c->peer[0], 0, first + i);
        for (int rank = 1; rank < ranks; rank++)
            result = combined(c, result, item_of(c->peer[rank], 0, first + i));
        put(vector, i, result);
    }
}

/* The buffers of a call that takes `count` elements and gives this rank `kept` of them. */
typedef struct {
    Vector input, result, expected;
    const void* sendbuf;
} Buffers;

static Buffers buffers(const Case* c, int in_place, int count, int kept) {
    Vector input = own_input(c, count);
    if (in_place) return (Buffers){input, input, own_input(c, count), MPI_IN_PLACE};
    return (Buffers){input, new_vector(c->sent, kept), new_vector(c->sent, kept), input.base};
}

static void check_buffers(const Case* c, const Buffers* b, int count) {
    CHECK(same(b->result, b->expected));
    CHECK(b->sendbuf == MPI_IN_PLACE || same(b->input, own_input(c, count)));
}

static void check_reduce(const Case* c) {
    Buffers b = buffers(c, c->in_place && c->is_root, c->count, c->count);
    COLLECTIVE(c->form, Reduce, reduce, c->has_block ? b.sendbuf : NULL, c->is_root ? b.result.base : NULL,
               c->count, c->sent->type, c->op, c->root, c->comm);
    if (c->is_root) put_reduced(c, b.expected, c->peers, 0, c->count);
    check_buffers(c, &b, c->count);
}

static void check_allreduce(const Case* c) {
    Buffers b = buffers(c, c->in_place, c->count, c->count);
    COLLECTIVE(c->form, Allreduce, allreduce, b.sendbuf, b.result.base, c->count, c->sent->type, c->op,
               c->comm);
    put_reduced(c, b.expected, c->peers, 0, c->count);
    check_buffers(c, &b, c->count);
}

static void check_scan(const Case* c) {
    Buffers b = buffers(c, c->in_place, c->count, c->count);
    COLLECTIVE(c->form, Scan, scan, b.sendbuf, b.result.base, c->count, c->sent->type, c->op, c->comm);
    put_reduced(c, b.expected, c->rank + 1, 0, c->count);
    check_buffers(c, &b, c->count);
}

static void check_exscan(const Case* c) {
    Buffers b = buffers(c, c->in_place, c->count, c->count);
    void* recvbuf = c->rank == 0 && !c->in_place ? NULL : b.result.base;
    COLLECTIVE(c->form, Exscan, exscan, b.sendbuf, recvbuf, c->count, c->sent->type, c->op, c->comm);
    if (c->rank != 0) put_reduced(c, b.expected, c->rank, 0, c->count);
    check_buffers(c, &b, c->count);
}

/* Both groups of an intercommunicator must have the same total. */
static void check_reduce_scatter_of(const Case* c, int varied) {
    int unit = c->count / (c->size * c->peers) + c->count % 2, each = unit * c->peers, total = each * c->size;
    int counts[MOST_RANKS], left = total, first = 0;
    for (int rank = 0; rank < c->size; rank++) {
        int wanted = varied ? varied_count(c, c->members[rank], 0) % (2 * each + 1) : each;
        counts[rank] = rank == c->size - 1 || wanted > left ? left : wanted;
        left -= counts[rank];
        if (rank < c->rank) first += counts[rank];
    }
    Buffers b = buffers(c, c->in_place, total, counts[c->rank]);
    if (varied)
        COLLECTIVE(c->form, Reduce_scatter, reduce_scatter, b.sendbuf, b.result.base, counts, c->sent->type,
                   c->op, c->comm);
    else
        COLLECTIVE(c->form, Reduce_scatter_block, reduce_scatter_block, b.sendbuf, b.result.base, each,
                   c->sent->type, c->op, c->comm);
    put_reduced(c, b.expected, c->peers, first, counts[c->rank]);
    check_buffers(c, &b, total);
}

static void check_reduce_scatter(const Case* c) { check_reduce_scatter_of(c, 1); }
static void check_reduce_scatter_block(const Case* c) { check_reduce_scatter_of(c, 0); }

TEST(reduce_matches_model) { for_each_case(check_reduce, 1); }
TEST(allreduce_matches_model) { for_each_case(check_allreduce, 1); }
TEST(reduce_scatter_matches_model) { for_each_case(check_reduce_scatter, 1); }
TEST(reduce_scatter_block_matches_model) { for_each_case(check_reduce_scatter_block, 1); }
TEST(scan_matches_model) { for_each_case(check_scan, 0); }
TEST(exscan_matches_model) { for_each_case(check_exscan, 0); }

/* Across hosts, this is long enough for the table to choose the algorithms that work in pieces. */
TEST(long_vectors_of_a_predefined_type_are_right) {
    enum { COUNT = 150001 };
    int64_t *input = scratch(COUNT * sizeof *input), *sums = scratch(COUNT * sizeof *sums);
    const int64_t all = world_size * (world_size + 1) / 2, before = world_rank * (world_rank + 1) / 2;
    const int root = (int)shared_random(world_size);
    for (int i = 0; i < COUNT; i++) input[i] = (int64_t)i * (world_rank + 1);
    MPI_Reduce(input, sums, COUNT, MPI_INT64_T, MPI_SUM, root, MPI_COMM_WORLD);
    MPI_Bcast(sums, COUNT, MPI_INT64_T, root, MPI_COMM_WORLD);
    for (int i = 0; i < COUNT; i++) CHECK_EQ(sums[i], i * all);
    MPI_Scan(input, sums, COUNT, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < COUNT; i++) CHECK_EQ(sums[i], i * before + input[i]);
    MPI_Exscan(MPI_IN_PLACE, input, COUNT, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < COUNT && world_rank > 0; i++) CHECK_EQ(input[i], i * before);
}

static double mixed_magnitude(int rank, int index) {
    Item item = item_of(rank, 0, index);
    return ldexp((int)item.scale / 3.0, (int)(item.shift >> 8) % 40);
}

/* The order that docs/collectives.md promises. It overwrites the operands. */
static double tree_sum(double* values, int count) {
    int leaves = 1, next = 0;
    while (2 * leaves <= count) leaves *= 2;
    for (int leaf = 0; leaf < leaves; leaf++) {
        values[leaf] = values[next++];
        if (leaf < count - leaves) values[leaf] += values[next++];
    }
    for (; leaves > 1; leaves /= 2)
        for (int i = 0; i < leaves / 2; i++) values[i] = values[2 * i] + values[2 * i + 1];
    return values[0];
}

/* `leaders` has the lowest rank on each rank's host. */
static double promised_sum(const int* leaders, int index) {
    double of_hosts[MOST_RANKS] = {0}, of_ranks[MOST_RANKS] = {0};
    int hosts = 0;
    for (int leader = 0; leader < world_size; leader++) {
        int ranks = 0;
        for (int rank = leader; rank < world_size && leaders[leader] == leader; rank++)
            if (leaders[rank] == leader) of_ranks[ranks++] = mixed_magnitude(rank, index);
        if (ranks > 0) of_hosts[hosts++] = tree_sum(of_ranks, ranks);
    }
    return tree_sum(of_hosts, hosts);
}

static void check_sums(double* sums, const int* leaders, int first, int count) {
    const int step = 1 + count / 1000 * world_size / 8; /* Many ranks share the work. */
    for (int i = world_rank % step; i < count; i += step) CHECK(sums[i] == promised_sum(leaders, first + i));
    memset(sums, 0, count * sizeof *sums);
}

static void find_leaders(int* leaders) {
    MPI_Comm host;
    int leader = world_rank;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Bcast(&leader, 1, MPI_INT, 0, host);
    MPI_Allgather(&leader, 1, MPI_INT, leaders, 1, MPI_INT, MPI_COMM_WORLD);
    MPI_Comm_free(&host);
}

TEST(reduce_gives_the_same_bits_whatever_the_count_root_and_form) {
    const int totals[] = {1, 25, 300, 12000, 140000};
    const int one_host[MOST_RANKS] = {0};
    int leaders[MOST_RANKS] = {0};
    const char* reproducible = getenv("HAWSER_REPRODUCIBLE");
    if (!reproducible || strcmp(reproducible, "1") != 0) find_leaders(leaders);
    if (world_size >= 16) set_up_slots(MPI_COMM_WORLD);
    for (int turn = 0; turn < 5; turn++) {
        const int count = totals[turn], each = count / world_size;
        double *input = scratch(count * sizeof(double)), *sums = scratch(count * sizeof(double));
        for (int i = 0; i < count; i++) input[i] = mixed_magnitude(world_rank, i);
        EACH_FORM(form) {
            int root = (int)shared_random(world_size);
            COLLECTIVE(form, Allreduce, allreduce, input, sums, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
            check_sums(sums, leaders, 0, count);
            COLLECTIVE(form, Reduce, reduce, input, sums, count, MPI_DOUBLE, MPI_SUM, root, MPI_COMM_WORLD);
            check_sums(sums, leaders, 0, world_rank == root ? count : 0);
            COLLECTIVE(form, Reduce_scatter_block, reduce_scatter_block, input, sums, each, MPI_DOUBLE,
                       MPI_SUM, MPI_COMM_WORLD);
            check_sums(sums, one_host, each * world_rank, each);
        }
    }
}

TEST(allreduce_finds_locations_in_padded_pairs) {
    enum { COUNT = 3000 };
    struct {
        double value;
        int rank;
    }* pairs = scratch(COUNT * sizeof *pairs);
    EACH_FORM(form) {
        for (int i = 0; i < COUNT; i++) {
            pairs[i].value = world_rank >= i % world_size;
            pairs[i].rank = world_rank;
        }
        COLLECTIVE(form, Allreduce, allreduce, MPI_IN_PLACE, pairs, COUNT, MPI_DOUBLE_INT, MPI_MAXLOC,
                   MPI_COMM_WORLD);
        for (int i = 0; i < COUNT; i++) CHECK(pairs[i].value == 1 && pairs[i].rank == i % world_size);
    }
}

/* It asks MPI where the data is, as a function that serves any datatype must. */
static void add_where_the_type_says(void* in, void* inout, int* count, MPI_Datatype* type) {
    MPI_Aint start, extent;
    MPI_Type_get_true_extent(*type, &start, &extent);
    for (int i = 0; i < *count; i++)
        ((int*)MPI_Aint_add((MPI_Aint)inout, start))[i] += ((int*)MPI_Aint_add((MPI_Aint)in, start))[i];
}

TEST(allreduce_and_bcast_work_from_bottom) {
    int values[5] = {0};
    MPI_Aint address;
    MPI_Datatype absolute;
    MPI_Op add;
    MPI_Get_address(values, &address);
    MPI_Type_create_hindexed_block(1, 1, &address, MPI_INT, &absolute);
    MPI_Type_commit(&absolute);
    MPI_Op_create(add_where_the_type_says, 1, &add);
    EACH_FORM(form) {
        for (int i = 0; i < 5; i++) values[i] = world_rank + i;
        COLLECTIVE(form, Allreduce, allreduce, MPI_IN_PLACE, MPI_BOTTOM, 5, absolute, add, MPI_COMM_WORLD);
        for (int i = 0; i < 5; i++) CHECK_EQ(values[i], world_size * (world_size - 1) / 2 + world_size * i);
        values[4] = world_rank;
        COLLECTIVE(form, Bcast, bcast, MPI_BOTTOM, 5, absolute, world_size - 1, MPI_COMM_WORLD);
        CHECK_EQ(values[4], world_size - 1);
    }
    MPI_Op_free(&add);
    MPI_Type_free(&absolute);
}
