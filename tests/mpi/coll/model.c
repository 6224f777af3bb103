#include "model.h"

#include <stdlib.h>
#include <string.h>

enum { SHAPES = 4, MARGIN = 8, CASES = 12, MOST_VECTORS = 8 };

MPI_Request running;

/* Dense; with gaps and out of order; below its address; and running backwards. */
static Shape shapes[SHAPES] = {{0, 1, 2, MPI_DATATYPE_NULL},
                               {2, 0, 4, MPI_DATATYPE_NULL},
                               {-3, -1, 3, MPI_DATATYPE_NULL},
                               {0, 1, -2, MPI_DATATYPE_NULL}};
static unsigned* vectors[MOST_VECTORS];
static int vector_count;

int finish(int code, Form form, MPI_Request* request) {
    if (code != MPI_SUCCESS) return code;
    if (form == PERSISTENT) MPI_Start(request);
    code = MPI_Wait(request, MPI_STATUS_IGNORE);
    if (form == PERSISTENT) MPI_Request_free(request);
    return code;
}

void set_up_slots(MPI_Comm comm) {
    for (int call = 0; call < SETTING_UP; call++) MPI_Barrier(comm);
}

Item item_of(int from, int to, int index) {
    unsigned mixed = (from + 1) * 2654435761U + (to + 1) * 40503U + index * 2246822519U;
    return (Item){mixed | 1, mixed * mixed >> 3};
}

static Item composed(Item left, Item right) {
    return (Item){left.scale * right.scale, left.shift * right.scale + right.shift};
}

Item combined(const Case* c, Item left, Item right) {
    return c->op == MPI_SUM ? (Item){left.scale + right.scale, left.shift + right.shift}
                            : composed(left, right);
}

static void compose(void* in, void* inout, int* count, MPI_Datatype* type) {
    const Shape* shape = shapes;
    while (shape->type != *type) CHECK(++shape < shapes + SHAPES);
    for (int i = 0; i < *count; i++) {
        const unsigned* left = (unsigned*)in + i * shape->extent;
        unsigned* right = (unsigned*)inout + i * shape->extent;
        Item result = composed((Item){left[shape->scale], left[shape->shift]},
                               (Item){right[shape->scale], right[shape->shift]});
        right[shape->scale] = result.scale;
        right[shape->shift] = result.shift;
    }
}

Vector new_vector(const Shape* shape, int count) {
    size_t span = (size_t)count * abs(shape->extent), units = span + 2 * MARGIN;
    unsigned* memory = malloc(units * sizeof *memory);
    CHECK(memory && vector_count < MOST_VECTORS);
    vectors[vector_count++] = memset(memory, 0xEE, units * sizeof *memory);
    return (Vector){shape, memory + MARGIN + (shape->extent < 0 ? span : 0), memory, units};
}

void put(Vector vector, int index, Item item) {
    unsigned* element = vector.base + index * vector.shape->extent;
    element[vector.shape->scale] = item.scale;
    element[vector.shape->shift] = item.shift;
}

void put_block(Vector vector, int first, int count, int from, int to) {
    for (int i = 0; i < count; i++) put(vector, first + i, item_of(from, to, i));
}

int same(Vector actual, Vector expected) {
    return actual.units == expected.units &&
           memcmp(actual.memory, expected.memory, actual.units * sizeof(unsigned)) == 0;
}

int place_blocks(int blocks, const int* counts, int* displacements) {
    int end = 0;
    for (int turn = 0; turn < blocks; turn++) {
        int block = (2 * blocks - 1 - turn + world_rank) % blocks;
        displacements[block] = end + turn % 2;
        end = displacements[block] + counts[block];
    }
    return end;
}

int varied_count(const Case* c, int from, int to) {
    unsigned mixed = item_of(from, to, (int)c->salt).shift >> 8;
    return mixed % 4 == 0 ? 0 : (int)(mixed / 4 % (c->count + 2));
}

const Shape* any_shape(unsigned number) { return &shapes[number % SHAPES]; }

static void commit_shape(Shape* shape) {
    MPI_Datatype pair;
    MPI_Aint unit = sizeof(unsigned), lowest = shape->scale < shape->shift ? shape->scale : shape->shift;
    MPI_Type_create_indexed_block(2, 1, (int[]){shape->scale, shape->shift}, MPI_UNSIGNED, &pair);
    MPI_Type_create_resized(pair, lowest * unit, shape->extent * unit, &shape->type);
    MPI_Type_commit(&shape->type);
    MPI_Type_free(&pair);
}

static void list_world_ranks(MPI_Group group, int* size, int* ranks) {
    MPI_Group world;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_size(group, size);
    for (int i = 0; i < *size; i++) MPI_Group_translate_ranks(group, 1, &i, world, &ranks[i]);
    MPI_Group_free(&world);
    MPI_Group_free(&group);
}

static void choose_root(Case* c) {
    c->world_root = (int)shared_random(world_size);
    c->is_root = c->world_root == world_rank;
    c->root = c->is_root ? MPI_ROOT : MPI_PROC_NULL;
    for (int i = 0; i < c->peers; i++)
        if (c->peer[i] == c->world_root) c->root = i;
    c->has_block = c->root >= 0;
}

/* Each form gets a tiny count, two modest ones, and one that is too long to be sent eagerly. Hundreds
 * of ranks get shorter ones, since each holds a block for every other. */
static void check_on(MPI_Comm comm, MPI_Op composition, void (*check)(const Case*)) {
    Case c = {.comm = comm};
    MPI_Group group;
    MPI_Comm_test_inter(comm, &c.inter);
    MPI_Comm_rank(comm, &c.rank);
    MPI_Comm_group(comm, &group);
    list_world_ranks(group, &c.size, c.members);
    (c.inter ? MPI_Comm_remote_group : MPI_Comm_group)(comm, &group);
    list_world_ranks(group, &c.peers, c.peer);

    if (c.size >= 16 && !c.inter) set_up_slots(comm);
    for (int number = 0; number < CASES; number++) {
        const int least[] = {0, 1, 20, 8200}, spread[] = {3, 20, 600, 1000};
        c.form = (Form)(number % FORMS);
        c.count = least[number / FORMS] + (int)shared_random(spread[number / FORMS]);
        if (world_size > 64 && c.count > 20) c.count /= 30;
        c.in_place = shared_random(2) && !c.inter;
        c.sent = any_shape(shared_random(SHAPES));
        c.received = any_shape(shared_random(SHAPES));
        c.op = shared_random(3) ? composition : MPI_SUM;
        c.salt = (unsigned)shared_random(1000);
        choose_root(&c);
        check(&c);
        while (vector_count) free(vectors[--vector_count]);
    }
    MPI_Comm_free(&comm);
}

void for_each_case(void (*check)(const Case*), int with_inter) {
    MPI_Op composition;
    MPI_Comm comm, side;
    CHECK(world_size <= MOST_RANKS);
    for (int i = 0; i < SHAPES; i++) commit_shape(&shapes[i]);
    MPI_Op_create(compose, 0, &composition);

    MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, &comm);
    check_on(comm, composition, check);
    if (with_inter && world_size > 1) {
        int second = world_rank % 3 == 1;
        MPI_Comm_split(MPI_COMM_WORLD, second, world_rank, &side);
        MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, !second, 0, &comm);
        MPI_Comm_free(&side);
        check_on(comm, composition, check);
    }

    MPI_Op_free(&composition);
    for (int i = 0; i < SHAPES; i++) MPI_Type_free(&shapes[i].type);
}
