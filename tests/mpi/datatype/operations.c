#include <complex.h>
#include <string.h>

#include "harness.h"

#define CHECK_REDUCES(Type, datatype, op, left, right, expected) \
    do {                                                         \
        Type in_ = (left), inout_ = (right);                     \
        MPI_Reduce_local(&in_, &inout_, 1, datatype, op);        \
        CHECK(inout_ == (Type)(expected));                       \
    } while (0)

/* All bits set is the least or the greatest value, which tells the sign as well as the width. */
#define CHECK_INTEGER(Type, datatype)                                         \
    do {                                                                      \
        CHECK_REDUCES(Type, datatype, MPI_SUM, -1, 3, 2);                     \
        CHECK_REDUCES(Type, datatype, MPI_MAX, -1, 1, (Type)-1 > 1 ? -1 : 1); \
    } while (0)

TEST(integer_types_have_their_sign_and_width) {
    CHECK_INTEGER(char, MPI_CHAR);
    CHECK_INTEGER(signed char, MPI_SIGNED_CHAR);
    CHECK_INTEGER(unsigned char, MPI_UNSIGNED_CHAR);
    CHECK_INTEGER(short, MPI_SHORT);
    CHECK_INTEGER(unsigned short, MPI_UNSIGNED_SHORT);
    CHECK_INTEGER(int, MPI_INT);
    CHECK_INTEGER(unsigned, MPI_UNSIGNED);
    CHECK_INTEGER(long, MPI_LONG);
    CHECK_INTEGER(unsigned long, MPI_UNSIGNED_LONG);
    CHECK_INTEGER(long long, MPI_LONG_LONG);
    CHECK_INTEGER(unsigned long long, MPI_UNSIGNED_LONG_LONG);
    CHECK_INTEGER(int8_t, MPI_INT8_T);
    CHECK_INTEGER(uint16_t, MPI_UINT16_T);
    CHECK_INTEGER(uint64_t, MPI_UINT64_T);
    CHECK_INTEGER(MPI_Aint, MPI_AINT);
    CHECK_INTEGER(int, MPI_INTEGER);
    CHECK_INTEGER(__int128, MPI_INTEGER16);
}

TEST(each_operation_does_its_arithmetic) {
    const MPI_Op ops[] = {MPI_SUM, MPI_PROD, MPI_MIN,  MPI_MAX, MPI_BAND,
                          MPI_BOR, MPI_BXOR, MPI_LAND, MPI_LOR, MPI_LXOR};
    const int with_ten[] = {22, 120, 10, 12, 8, 14, 6, 1, 1, 0},
              with_zero[] = {12, 0, 0, 12, 0, 12, 12, 0, 1, 1};
    for (int index = 0; index < 10; ++index) {
        CHECK_REDUCES(int, MPI_INT, ops[index], 12, 10, with_ten[index]);
        CHECK_REDUCES(int, MPI_INT, ops[index], 12, 0, with_zero[index]);
    }
    CHECK_REDUCES(float, MPI_REAL, MPI_PROD, 1.5, 3, 4.5);
    CHECK_REDUCES(double, MPI_DOUBLE, MPI_MIN, -1.5, 3, -1.5);
    CHECK_REDUCES(long double, MPI_LONG_DOUBLE, MPI_SUM, 1, 0x1p-60L, 1 + 0x1p-60L);
    CHECK_REDUCES(uint16_t, MPI_REAL2, MPI_SUM, 0x3c00, 0x4000, 0x4200);
    const __int128 quad_one = (__int128)0x3fff << 112;
    CHECK_REDUCES(__int128, MPI_REAL16, MPI_PROD, quad_one + 1, quad_one + 2, quad_one + 3);
    CHECK_REDUCES(float complex, MPI_C_FLOAT_COMPLEX, MPI_SUM, 1 + 2 * I, 3 + 4 * I, 4 + 6 * I);
    CHECK_REDUCES(double complex, MPI_DOUBLE_COMPLEX, MPI_PROD, 1 + 2 * I, 3 + 4 * I, -5 + 10 * I);
    CHECK_REDUCES(long double complex, MPI_CXX_LONG_DOUBLE_COMPLEX, MPI_PROD, 1 + 2 * I, 3 + 4 * I,
                  -5 + 10 * I);
    CHECK_REDUCES(_Bool, MPI_C_BOOL, MPI_LXOR, 1, 1, 0);
    CHECK_REDUCES(int, MPI_LOGICAL, MPI_LOR, 1, 0, 1);
    CHECK_REDUCES(unsigned char, MPI_BYTE, MPI_BXOR, 0xf0, 0x3c, 0xcc);
}

/* Enough pairs that a padded type is reduced in several pieces. */
#define CHECK_LOCATIONS(Value, Index, datatype)                                         \
    for (int greatest = 0; greatest < 2; ++greatest) {                                  \
        struct {                                                                        \
            Value value;                                                                \
            Index index;                                                                \
        } in[900], inout[900];                                                          \
        for (int at = 0; at < 900; ++at) {                                              \
            in[at].value = at % 3 - 1, in[at].index = at % 2 ? 4 : 6;                   \
            inout[at].value = 0, inout[at].index = 5;                                   \
        }                                                                               \
        MPI_Reduce_local(in, inout, 900, datatype, greatest ? MPI_MAXLOC : MPI_MINLOC); \
        for (int at = 0; at < 900; ++at) {                                              \
            const int wins = at % 3 == 1 ? at % 2 : at % 3 == 2 * greatest;             \
            CHECK(inout[at].value == (wins ? in[at].value : 0));                        \
            CHECK(inout[at].index == (wins ? in[at].index : 5));                        \
        }                                                                               \
    }

TEST(locations_prefer_the_lower_index) {
    MPI_Datatype pair;
    CHECK_LOCATIONS(float, int, MPI_FLOAT_INT)
    CHECK_LOCATIONS(double, int, MPI_DOUBLE_INT)
    CHECK_LOCATIONS(short, int, MPI_SHORT_INT)
    CHECK_LOCATIONS(long double, int, MPI_LONG_DOUBLE_INT)
    CHECK_LOCATIONS(double, double, MPI_2DOUBLE_PRECISION)
    MPI_Type_get_value_index(MPI_FLOAT, MPI_UINT64_T, &pair);
    CHECK(pair == MPI_DATATYPE_NULL);
    MPI_Type_get_value_index(MPI_LONG, MPI_INT, &pair);
    CHECK(pair == MPI_LONG_INT);
    MPI_Type_get_value_index(MPI_INT, MPI_FLOAT, &pair);
    CHECK(pair == MPI_DATATYPE_NULL);
}

TEST(predefined_operations_reduce_derived_types_of_one_element) {
    int in[6] = {1, 2, 3, 4, 5, 6}, inout[6] = {10, 20, 30, 40, 50, 60};
    MPI_Datatype type;
    MPI_Type_vector(2, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Reduce_local(in, inout, 2, type, MPI_SUM);
    CHECK(memcmp(inout, (int[]){11, 20, 33, 44, 50, 66}, sizeof inout) == 0);
    MPI_Type_free(&type);
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 4}, (MPI_Datatype[]){MPI_INT, MPI_FLOAT}, &type);
    MPI_Type_commit(&type);
    CHECK_RAISES(MPI_Reduce_local(in, inout, 1, type, MPI_SUM), MPI_ERR_OP);
    MPI_Type_free(&type);
}

TEST(illegal_operations_are_refused) {
    double in[2] = {0}, inout[2] = {0};
    MPI_Op op = MPI_SUM;
    CHECK_RAISES(MPI_Reduce_local(in, inout, 1, MPI_DOUBLE, MPI_BAND), MPI_ERR_OP);
    CHECK_RAISES(MPI_Reduce_local(in, inout, 1, MPI_C_DOUBLE_COMPLEX, MPI_MAX), MPI_ERR_OP);
    CHECK_RAISES(MPI_Reduce_local(in, inout, 1, MPI_BYTE, MPI_SUM), MPI_ERR_OP);
    CHECK_RAISES(MPI_Reduce_local(in, inout, 1, MPI_C_BOOL, MPI_SUM), MPI_ERR_OP);
    CHECK_RAISES(MPI_Reduce_local(in, inout, 1, MPI_WCHAR, MPI_MAX), MPI_ERR_OP);
    CHECK_RAISES(MPI_Reduce_local(in, inout, 1, MPI_INT, MPI_MAXLOC), MPI_ERR_OP);
    CHECK_RAISES(MPI_Reduce_local(in, inout, 1, MPI_2INT, MPI_SUM), MPI_ERR_OP);
    CHECK_RAISES(MPI_Reduce_local(in, inout, 1, MPI_INT, MPI_REPLACE), MPI_ERR_OP);
    CHECK_RAISES(MPI_Reduce_local(in, inout, 1, MPI_INT, MPI_OP_NULL), MPI_ERR_OP);
    CHECK_RAISES(MPI_Reduce_local(in, in, 1, MPI_INT, MPI_SUM), MPI_ERR_BUFFER);
    CHECK_RAISES(MPI_Reduce_local(MPI_IN_PLACE, inout, 1, MPI_INT, MPI_SUM), MPI_ERR_BUFFER);
    CHECK_RAISES(MPI_Op_free(&op), MPI_ERR_OP);
    CHECK_RAISES(MPI_Op_create(NULL, 1, &op), MPI_ERR_ARG);
}

/* Calls MPI with the handle that it is given. */
static void subtract(void* in, void* inout, int* count, MPI_Datatype* type) {
    int size;
    MPI_Type_size(*type, &size);
    for (size_t at = 0; at < *count * size / sizeof(int); ++at)
        ((int*)inout)[at] = ((int*)in)[at] - ((int*)inout)[at];
}

TEST(user_operations_keep_their_operands_in_order) {
    MPI_Op op;
    int commutes;
    MPI_Op_create(subtract, 0, &op);
    MPI_Op_commutative(op, &commutes);
    CHECK(!commutes);
    MPI_Op_commutative(MPI_SUM, &commutes);
    CHECK(commutes);
    CHECK_REDUCES(int, MPI_INT, op, 10, 3, 7);
    MPI_Op_free(&op);
    CHECK(op == MPI_OP_NULL);
}

static void add_pairs(void* in, void* inout, MPI_Count* count, MPI_Datatype* type) {
    int size;
    MPI_Type_size(*type, &size);
    CHECK_EQ(size, 2 * sizeof(int));
    for (MPI_Count at = 0; at < 2 * *count; ++at) ((int*)inout)[at] += ((int*)in)[at];
}

TEST(a_pending_operation_outlives_its_handles) {
    int in[2] = {1, 2}, out[2];
    MPI_Datatype type;
    MPI_Op op;
    MPI_Request request;
    MPI_Type_contiguous(2, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Op_create_c(add_pairs, 1, &op);
    MPI_Allreduce_init(in, out, 1, type, op, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    MPI_Datatype stale = type;
    MPI_Type_free(&type);
    MPI_Op_free(&op);
    CHECK_RAISES(MPI_Type_free(&stale), MPI_ERR_TYPE);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    CHECK(out[0] == world_size && out[1] == 2 * world_size);
    CHECK_RAISES(MPI_Type_commit(&stale), MPI_ERR_TYPE);
}
