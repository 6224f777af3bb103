/* Random operations, types and synchronisation, against plain arrays. Every rank draws every rank's
 * operations. A window has a lane for each origin, and one more into which all add. */
#include <string.h>

#include "windows.h"

enum { LANE = 48000, MOST_INTS = 20000, ROUNDS = 16, STEPS = 2 };

typedef enum { PUT, GET, REPLACE, MAXIMUM, FETCH_AND_ADD, FETCH, ADD_TO_COMMON, VERBS } Verb;
typedef enum { FENCE, POST, LOCK, LOCK_ALL, WAYS } Way;

typedef struct {
    MPI_Datatype type;
    int count;
    int start;   /* Of the type's origin, in a lane. */
    int* places; /* Of each int, in a lane. */
} Shape;

typedef struct {
    Verb verb;
    int target;
    int ints;
    int with_request;
    Shape origin, remote, result;
    int *operand, *fetched, *expected;
} Step;

static int draw(int bound) { return (int)shared_random(bound); }

static MPI_Datatype scattered_pairs(int pairs) {
    int* places = scratch(pairs * sizeof(int));
    for (int i = 0; i < pairs; i++) places[i] = 4 * (pairs - 1 - i) + draw(3);
    MPI_Datatype type;
    MPI_Type_create_indexed_block(pairs, 2, places, MPI_INT, &type);
    return type;
}

/* A struct of two copies of one irregular type, so that a plan has sequences within a sequence. */
static MPI_Datatype nested(int ints) {
    const MPI_Datatype inner = scattered_pairs(ints / 4);
    MPI_Datatype types[] = {inner, inner}, type;
    const int lengths[] = {1, 1};
    const MPI_Aint places[] = {(MPI_Aint)sizeof(int) * (ints + 3), 0};
    MPI_Type_create_struct(2, lengths, places, types, &type);
    MPI_Type_free(&types[0]);
    return type;
}

/* `ints` is a multiple of 4. */
static Shape draw_shape(int ints, const int* counting) {
    Shape shape = {MPI_INT, 1, draw(100), scratch(ints * sizeof(int))};
    switch (draw(7)) {
        case 0: MPI_Type_vector(ints / 2, 2, 3, MPI_INT, &shape.type); break;
        case 1: shape.type = scattered_pairs(ints / 2); break;
        case 2: shape.type = nested(ints); break;
        case 3:
            MPI_Type_create_resized(MPI_INT, 0, -2 * (MPI_Aint)sizeof(int), &shape.type);
            shape.count = ints;
            shape.start += 2 * ints;
            break;
        default: MPI_Type_dup(MPI_INT, &shape.type); shape.count = ints;
    }
    MPI_Type_commit(&shape.type);
    int position = 0;
    MPI_Pack(counting + shape.start, shape.count, shape.type, shape.places, ints * (int)sizeof(int),
             &position, MPI_COMM_SELF);
    return shape;
}

static size_t lane_of(const Step* step, int origin) {
    return (size_t)LANE * (step->verb == ADD_TO_COMMON ? world_size : origin);
}

/* Draws a step, and works out what it does to the target's model and to the result. */
static Step draw_step(int origin, int target, int** models, const int* counting) {
    Step step = {.verb = draw(VERBS), .target = target, .with_request = draw(2)};
    step.ints = 4 + 4 * draw(draw(5) == 0 ? MOST_INTS / 4 : draw(2) ? 300 : 4);
    step.origin = draw_shape(step.ints, counting);
    step.remote = draw_shape(step.ints, counting);
    step.result = draw_shape(step.ints, counting);
    if (origin == world_rank) {
        step.operand = scratch(3 * LANE * sizeof(int));
        step.fetched = step.operand + LANE;
        step.expected = step.fetched + LANE;
    }
    const int seed = draw(1000);
    for (int i = 0; i < step.ints; i++) {
        int* cell = models[target] + lane_of(&step, origin) + step.remote.places[i];
        const int value = (seed + 7 * i) % 1009;
        if (origin == world_rank) {
            step.operand[step.origin.places[i]] = value;
            if (step.verb == GET || step.verb == FETCH_AND_ADD || step.verb == FETCH)
                step.expected[step.result.places[i]] = *cell;
        }
        if (step.verb == PUT || step.verb == REPLACE || (step.verb == MAXIMUM && value > *cell))
            *cell = value;
        if (step.verb == FETCH_AND_ADD || step.verb == ADD_TO_COMMON) *cell += value;
    }
    return step;
}

#define SIDE(memory, shape) (memory) + (shape).start, (shape).count, (shape).type
#define REMOTE step->target, place, step->remote.count, step->remote.type

static void issue(const Window* window, const Step* step, MPI_Request* request) {
    const MPI_Aint place = at(window, step->target, lane_of(step, world_rank) + step->remote.start);
    const MPI_Op ops[VERBS] = {[REPLACE] = MPI_REPLACE,
                               [MAXIMUM] = MPI_MAX,
                               [FETCH_AND_ADD] = MPI_SUM,
                               [FETCH] = MPI_NO_OP,
                               [ADD_TO_COMMON] = MPI_SUM};
    const MPI_Op op = ops[step->verb];
    const MPI_Win win = window->win;
    if (step->verb == PUT && request)
        MPI_Rput(SIDE(step->operand, step->origin), REMOTE, win, request);
    else if (step->verb == PUT)
        MPI_Put(SIDE(step->operand, step->origin), REMOTE, win);
    else if (step->verb == GET && request)
        MPI_Rget(SIDE(step->fetched, step->result), REMOTE, win, request);
    else if (step->verb == GET)
        MPI_Get(SIDE(step->fetched, step->result), REMOTE, win);
    else if (step->verb != FETCH_AND_ADD && step->verb != FETCH && request)
        MPI_Raccumulate(SIDE(step->operand, step->origin), REMOTE, op, win, request);
    else if (step->verb != FETCH_AND_ADD && step->verb != FETCH)
        MPI_Accumulate(SIDE(step->operand, step->origin), REMOTE, op, win);
    else if (request)
        MPI_Rget_accumulate(SIDE(step->operand, step->origin), SIDE(step->fetched, step->result), REMOTE, op,
                            win, request);
    else
        MPI_Get_accumulate(SIDE(step->operand, step->origin), SIDE(step->fetched, step->result), REMOTE, op,
                           win);
}

static void free_types(Step* step) {
    MPI_Type_free(&step->origin.type);
    MPI_Type_free(&step->remote.type);
    MPI_Type_free(&step->result.type);
}

static void check_result(const Step* step) {
    CHECK(memcmp(step->fetched, step->expected, LANE * sizeof(int)) == 0);
}

/* Types are freed while their operations may still be under way. */
static void run_passively(const Window* window, Step* step, Way way) {
    if (way == LOCK)
        MPI_Win_lock(step->ints % 8 ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, step->target, 0, window->win);
    MPI_Request request;
    issue(window, step, step->with_request ? &request : NULL);
    free_types(step);
    if (step->with_request)
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    else
        MPI_Win_flush_local(step->target, window->win);
    check_result(step);
    memset(step->operand, 0xff, LANE * sizeof(int));
    if (way == LOCK)
        MPI_Win_unlock(step->target, window->win);
    else
        MPI_Win_flush(step->target, window->win);
}

static void run_round(const Window* window, Step* steps, int count, Way way) {
    if (way == LOCK || way == LOCK_ALL) {
        if (way == LOCK_ALL) MPI_Win_lock_all(0, window->win);
        for (int i = 0; i < count; i++) run_passively(window, &steps[i], way);
        if (way == LOCK_ALL) MPI_Win_unlock_all(window->win);
        meet(window);
        return;
    }
    MPI_Group world;
    MPI_Win_get_group(window->win, &world);
    if (way == FENCE) {
        MPI_Win_fence(MPI_MODE_NOPRECEDE, window->win);
    } else {
        MPI_Win_post(world, 0, window->win);
        MPI_Win_start(world, 0, window->win);
    }
    MPI_Group_free(&world);
    for (int i = 0; i < count; i++) {
        issue(window, &steps[i], NULL);
        free_types(&steps[i]);
    }
    if (way == FENCE) {
        MPI_Win_fence(MPI_MODE_NOSUCCEED, window->win);
    } else {
        MPI_Win_complete(window->win);
        MPI_Win_wait(window->win);
    }
    for (int i = 0; i < count; i++) check_result(&steps[i]);
}

static void follow_model(Flavour flavour) {
    const size_t ints = (size_t)LANE * (world_size + 1);
    int* counting = scratch(LANE * sizeof(int));
    for (int i = 0; i < LANE; i++) counting[i] = i;
    int** models = scratch(world_size * sizeof(int*));
    for (int rank = 0; rank < world_size; rank++) models[rank] = scratch(ints * sizeof(int));
    Window window = open_window(flavour, ints);
    for (int round = 0; round < ROUNDS; round++) {
        const Way way = round % WAYS;
        /* Within one active epoch, an origin's steps must not touch the same lane. */
        const int count = world_size == 1 && way < LOCK ? 1 : STEPS;
        Step own[STEPS];
        for (int origin = 0; origin < world_size; origin++) {
            const int first = draw(world_size);
            for (int i = 0; i < count; i++) {
                Step step = draw_step(origin, (first + (way < LOCK ? i : 0)) % world_size, models, counting);
                if (origin == world_rank)
                    own[i] = step;
                else
                    free_types(&step);
            }
        }
        run_round(&window, own, count, way);
        CHECK(memcmp(window.own, models[world_rank], ints * sizeof(int)) == 0);
        meet(&window);
    }
    close_window(&window);
}

TEST(model_of_a_created_window) { follow_model(CREATED); }
TEST(model_of_a_heap_window) { follow_model(ON_HEAP); }
TEST(model_of_an_allocated_window) { follow_model(ALLOCATED); }
TEST(model_of_a_shared_window) {
    if (can_share(__func__)) follow_model(SHARED);
}
TEST(model_of_a_dynamic_window) { follow_model(DYNAMIC); }
