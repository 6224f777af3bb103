/* Reductions of device buffers give the bits that the same ones of the host's memory give. */
#include <string.h>

#include "memories.h"

enum { BYTES = (1 << 20) + 840 * 8 };

typedef enum { ALLREDUCE, IN_PLACE, REDUCE, SCAN, EXSCAN, SCATTER, PERSISTENT, FORMS } Form;

static void reduce(Form form, const void* in, void* out, int count, MPI_Datatype type, MPI_Op op) {
    MPI_Request request;
    if (form == IN_PLACE) copy(out, in, BYTES);
    if (form <= IN_PLACE) MPI_Allreduce(form == IN_PLACE ? MPI_IN_PLACE : in, out, count, type, op, WORLD);
    if (form == REDUCE) MPI_Reduce(in, out, count, type, op, world_size - 1, WORLD);
    if (form == SCAN) MPI_Scan(in, out, count, type, op, WORLD);
    if (form == EXSCAN) MPI_Exscan(in, out, count, type, op, WORLD);
    if (form == SCATTER) MPI_Reduce_scatter_block(in, out, count / world_size, type, op, WORLD);
    if (form != PERSISTENT) return;
    MPI_Allreduce_init(in, out, count, type, op, WORLD, MPI_INFO_NULL, &request);
    for (int start = 0; start < 2; start++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
}

/* Sums of these reals round, so they show the order of their operands. */
static void* operands(MPI_Datatype type) {
    unsigned char* bytes = message(BYTES, 5 * world_rank);
    for (size_t i = 0; type == MPI_FLOAT && i < BYTES / sizeof(float); i++)
        ((float*)bytes)[i] = (float)(byte_of(i, world_rank) - 128) / 7;
    for (size_t i = 0; type == MPI_DOUBLE && i < BYTES / sizeof(double); i++)
        ((double*)bytes)[i] = (double)(byte_of(i, world_rank) - 128) / 7;
    return bytes;
}

static void compare(Form form, MPI_Datatype type, MPI_Op op, Memory memory) {
    static char* ends[MEMORIES][2];
    int size = 0;
    MPI_Type_size(type, &size);
    for (int end = 0; end < 2; end++)
        if (!ends[memory][end]) ends[memory][end] = allocate(memory, BYTES);
    void *given = operands(type), *expected = message(BYTES, 1);
    copy(ends[memory][0], given, BYTES);
    copy(ends[memory][1], expected, BYTES);
    reduce(form, given, expected, BYTES / size, type, op);
    reduce(form, ends[memory][0], ends[memory][1], BYTES / size, type, op);
    CHECK(memcmp(fetched(ends[memory][1], BYTES), expected, BYTES) == 0);
    CHECK(memcmp(fetched(ends[memory][0], BYTES), given, BYTES) == 0);
}

TEST(reductions_of_every_form_match_the_hosts) {
    for (Form form = 0; form < FORMS; form++) compare(form, MPI_DOUBLE, MPI_SUM, DEVICE);
}

TEST(reductions_match_where_ranks_have_different_kinds_of_memory) {
    for (Form form = 0; form < FORMS; form++)
        compare(form, MPI_DOUBLE, MPI_SUM, PINNED + (world_rank + form) % (MEMORIES - 1));
}

TEST(reductions_with_every_operation_match_the_hosts) {
    const MPI_Datatype types[] = {MPI_FLOAT,   MPI_DOUBLE,   MPI_INT32_T, MPI_UINT32_T,
                                  MPI_INT64_T, MPI_UINT64_T, MPI_SHORT};
    const MPI_Op ops[] = {MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX, MPI_BAND, MPI_BOR, MPI_BXOR};
    for (int type = 0; type < 7; type++)
        for (int op = 0; op < (type < 2 ? 4 : 7); op++) compare(ALLREDUCE, types[type], ops[op], DEVICE);
}
