/* Seeded cases for collectives, and vectors to compare their results with. */
#ifndef HAWSER_TESTS_COLL_MODEL_H
#define HAWSER_TESTS_COLL_MODEL_H

#include "harness.h"

enum { MOST_RANKS = 256 };

typedef enum { BLOCKING, NONBLOCKING, PERSISTENT, FORMS } Form;

/* Slots are set up from the 16th call, or from a persistent request's 16th start. */
enum { SETTING_UP = 20 };
void set_up_slots(MPI_Comm comm);

/* Starts a persistent request, waits for either kind, and frees it. Returns the first error. */
int finish(int code, Form form, MPI_Request* request);
extern MPI_Request running;

/* Gives MPI's return code. `suffix` is _c or nothing. */
#define COLLECTIVE_AS(form, Name, name, suffix, ...)                                 \
    ((form) == BLOCKING ? MPI_##Name##suffix(__VA_ARGS__)                            \
     : (form) == NONBLOCKING                                                         \
         ? finish(MPI_I##name##suffix(__VA_ARGS__, &running), NONBLOCKING, &running) \
         : finish(MPI_##Name##_init##suffix(__VA_ARGS__, MPI_INFO_NULL, &running), PERSISTENT, &running))
#define COLLECTIVE(form, Name, name, ...) COLLECTIVE_AS(form, Name, name, , __VA_ARGS__)
#define EACH_FORM(form) for (Form form = BLOCKING; (form) < FORMS; (form)++)

/* The map x -> scale * x + shift. Composing these is associative, but not commutative. */
typedef struct {
    unsigned scale, shift;
} Item;

Item item_of(int from, int to, int index);

/* Where a datatype keeps an Item, in units of unsigned. */
typedef struct {
    int scale, shift, extent;
    MPI_Datatype type;
} Shape;

/* Items in a shape, with a filler in its gaps and around it. It lasts until its case ends. */
typedef struct {
    const Shape* shape;
    unsigned *base, *memory;
    size_t units;
} Vector;

Vector new_vector(const Shape* shape, int count);
void put(Vector vector, int index, Item item);
/* Puts what one world rank gives to another. */
void put_block(Vector vector, int first, int count, int from, int to);
int same(Vector actual, Vector expected);

/* Blocks in a shuffled order, with holes between them. Returns the length of it all. */
int place_blocks(int blocks, const int* counts, int* displacements);

typedef struct {
    MPI_Comm comm;
    Form form;
    int inter, in_place;
    int rank, size, peers;
    int members[MOST_RANKS], peer[MOST_RANKS]; /* As world ranks. */
    int root, world_root;                      /* The first is this rank's argument. */
    int is_root, has_block;
    int count;
    const Shape *sent, *received;
    MPI_Op op; /* Composition, or MPI_SUM. */
    unsigned salt;
} Case;

/* A count up to about the case's own, and often 0, for one pair of world ranks. */
int varied_count(const Case* c, int from, int to);
Item combined(const Case* c, Item left, Item right);
const Shape* any_shape(unsigned number);

/* Cases in every form on an intracommunicator and, if asked and possible, an intercommunicator. */
void for_each_case(void (*check)(const Case*), int with_inter);

#endif
