#include <limits.h>
#include <string.h>

#include "harness.h"

#define LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Packs one element from ints that hold their own indices, and frees the type. */
static void check_indices(MPI_Datatype type, const int* expected, int count) {
    static int numbers[2000], packed[1000];
    int position = 0;
    for (int index = 0; index < 2000; ++index) numbers[index] = index - 1000;
    MPI_Type_commit(&type);
    MPI_Pack(numbers + 1000, 1, type, packed, sizeof packed, &position, MPI_COMM_SELF);
    CHECK_EQ(position, count * sizeof(int));
    for (int index = 0; index < count; ++index) CHECK_EQ(packed[index], expected[index]);
    MPI_Type_free(&type);
    CHECK(type == MPI_DATATYPE_NULL);
}
#define CHECK_INDICES(type, ...) check_indices(type, (int[]){__VA_ARGS__}, LENGTH(((int[]){__VA_ARGS__})))

static void check_bounds(MPI_Datatype type, MPI_Aint lb, MPI_Aint extent, MPI_Aint true_lb,
                         MPI_Aint true_extent) {
    MPI_Aint bound, span;
    MPI_Type_get_extent(type, &bound, &span);
    CHECK_EQ(bound, lb);
    CHECK_EQ(span, extent);
    MPI_Type_get_true_extent(type, &bound, &span);
    CHECK_EQ(bound, true_lb);
    CHECK_EQ(span, true_extent);
}

TEST(each_constructor_selects_its_elements) {
    MPI_Datatype type;
    const int lengths[] = {2, 0, 1}, displacements[] = {5, 99, -3};
    const MPI_Aint bytes[] = {20, 40, -12};
    MPI_Type_contiguous(3, MPI_INT, &type);
    CHECK_INDICES(type, 0, 1, 2);
    MPI_Type_vector(3, 2, -4, MPI_INT, &type);
    CHECK_INDICES(type, 0, 1, -4, -3, -8, -7);
    MPI_Type_create_hvector(2, 1, 28, MPI_INT, &type);
    CHECK_INDICES(type, 0, 7);
    MPI_Type_indexed(3, lengths, displacements, MPI_INT, &type);
    check_bounds(type, -12, 40, -12, 40);
    CHECK_INDICES(type, 5, 6, -3);
    MPI_Type_create_hindexed(3, lengths, bytes, MPI_INT, &type);
    CHECK_INDICES(type, 5, 6, -3);
    MPI_Type_create_indexed_block(3, 1, displacements, MPI_INT, &type);
    CHECK_INDICES(type, 5, 99, -3);
    MPI_Type_create_hindexed_block(3, 2, bytes, MPI_INT, &type);
    CHECK_INDICES(type, 5, 6, 10, 11, -3, -2);
    MPI_Type_create_struct(3, lengths, bytes, (MPI_Datatype[]){MPI_INT, MPI_DOUBLE, MPI_2INT}, &type);
    CHECK_INDICES(type, 5, 6, -3, -2);
    const int sizes[] = {4, 5}, subsizes[] = {2, 2}, starts[] = {1, 3};
    MPI_Type_create_subarray(2, sizes, subsizes, starts, MPI_ORDER_C, MPI_INT, &type);
    check_bounds(type, 0, 80, 32, 28);
    CHECK_INDICES(type, 8, 9, 13, 14);
    MPI_Type_create_subarray(2, sizes, subsizes, starts, MPI_ORDER_FORTRAN, MPI_INT, &type);
    CHECK_INDICES(type, 13, 14, 17, 18);
}

TEST(extents_are_padded_unless_bounds_were_set) {
    MPI_Datatype padded, resized, outer;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){MPI_DOUBLE, MPI_CHAR},
                           &padded);
    check_bounds(padded, 0, 16, 0, 9);
    MPI_Type_create_resized(padded, -3, 9, &resized);
    MPI_Type_create_struct(2, (int[]){2, 1}, (MPI_Aint[]){0, 100}, (MPI_Datatype[]){resized, MPI_INT},
                           &outer);
    check_bounds(outer, -3, 18, 0, 104);
    MPI_Type_free(&padded);
    MPI_Type_free(&resized);
    MPI_Type_free(&outer);
}

TEST(darray_holds_what_its_rank_owns) {
    static const int kinds[] = {MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
    for (int round = 0; round < 300; ++round) {
        int sizes[3], distributions[3], arguments[3], grid[3], blocks[3], coordinates[3];
        int total = 1, ranks = 1, rank = 0;
        const int dimensions = 1 + (int)shared_random(3), row_major = (int)shared_random(2);
        for (int axis = 0; axis < dimensions; ++axis) {
            const int kind = (int)shared_random(3), extra = (int)shared_random(4);
            distributions[axis] = kinds[kind];
            sizes[axis] = 1 + (int)shared_random(10);
            grid[axis] = kind == 0 ? 1 : 1 + (int)shared_random(4);
            blocks[axis] = (kind == 2 ? 1 : (sizes[axis] + grid[axis] - 1) / grid[axis]) + extra;
            arguments[axis] = extra ? blocks[axis] : MPI_DISTRIBUTE_DFLT_DARG;
            coordinates[axis] = (int)shared_random(grid[axis]);
            rank = rank * grid[axis] + coordinates[axis];
            ranks *= grid[axis];
            total *= sizes[axis];
        }
        int expected[1000], count = 0;
        for (int index = 0; index < total; ++index) {
            int owned = 1;
            for (int step = 0, rest = index; step < dimensions; ++step) {
                const int axis = row_major ? dimensions - 1 - step : step;
                owned &= rest % sizes[axis] / blocks[axis] % grid[axis] == coordinates[axis];
                rest /= sizes[axis];
            }
            if (owned) expected[count++] = index;
        }
        MPI_Datatype type;
        MPI_Type_create_darray(ranks, rank, dimensions, sizes, distributions, arguments, grid,
                               row_major ? MPI_ORDER_C : MPI_ORDER_FORTRAN, MPI_INT, &type);
        check_bounds(type, 0, 4 * total, count ? 4 * expected[0] : 0,
                     count ? 4 * (expected[count - 1] + 1 - expected[0]) : 0);
        check_indices(type, expected, count);
    }
}

TEST(contents_give_back_the_arguments_and_a_new_handle) {
    MPI_Datatype inner, outer, decoded;
    int integers[3], integer_count, address_count, type_count, combiner;
    MPI_Aint address;
    MPI_Type_vector(2, 1, 3, MPI_INT, &inner);
    MPI_Type_create_hvector(4, 5, -64, inner, &outer);
    MPI_Type_free(&inner);
    MPI_Type_get_envelope(outer, &integer_count, &address_count, &type_count, &combiner);
    CHECK(integer_count == 2 && address_count == 1 && type_count == 1 && combiner == MPI_COMBINER_HVECTOR);
    CHECK_RAISES(MPI_Type_get_contents(outer, 1, 1, 1, integers, &address, &decoded), MPI_ERR_ARG);
    MPI_Type_get_contents(outer, 3, 1, 1, integers, &address, &inner);
    CHECK(integers[0] == 4 && integers[1] == 5 && address == -64);
    MPI_Type_free(&outer);
    MPI_Type_get_contents(inner, 3, 0, 1, integers, NULL, &decoded);
    CHECK(integers[0] == 2 && integers[1] == 1 && integers[2] == 3 && decoded == MPI_INT);
    CHECK_INDICES(inner, 0, 3);
    MPI_Type_get_envelope(MPI_2INT, &integer_count, &address_count, &type_count, &combiner);
    CHECK_EQ(combiner, MPI_COMBINER_NAMED);
    CHECK_RAISES(MPI_Type_get_contents(MPI_INT, 3, 1, 1, integers, &address, &decoded), MPI_ERR_TYPE);
}

TEST(large_count_types_need_large_count_calls) {
    const MPI_Count huge = (MPI_Count)1 << 40;
    MPI_Datatype type, old;
    MPI_Count integer_count, address_count, large_count, type_count, large[3], size;
    int integers[2], narrow, combiner;
    MPI_Type_create_subarray_c(1, (MPI_Count[]){2 * huge}, &huge, (MPI_Count[]){7}, MPI_ORDER_C, MPI_SHORT,
                               &type);
    MPI_Type_size(type, &narrow);
    CHECK_EQ(narrow, MPI_UNDEFINED);
    MPI_Type_size_c(type, &size);
    CHECK_EQ(size, 2 * huge);
    CHECK_RAISES(MPI_Type_get_envelope(type, &narrow, &narrow, &narrow, &combiner), MPI_ERR_TYPE);
    MPI_Type_get_envelope_c(type, &integer_count, &address_count, &large_count, &type_count, &combiner);
    CHECK(integer_count == 2 && address_count == 0 && large_count == 3 && type_count == 1);
    MPI_Type_get_contents_c(type, 2, 0, 3, 1, integers, NULL, large, &old);
    CHECK(integers[0] == 1 && integers[1] == MPI_ORDER_C && large[0] == 2 * huge && large[1] == huge &&
          large[2] == 7);
    CHECK_RAISES(MPI_Type_contiguous_c(huge, type, &old), MPI_ERR_VALUE_TOO_LARGE);
    CHECK_RAISES(MPI_Type_vector_c(2, 1, huge, type, &old), MPI_ERR_VALUE_TOO_LARGE);
    CHECK_RAISES(MPI_Type_create_resized(type, LONG_MAX, 1, &old), MPI_ERR_VALUE_TOO_LARGE);
    CHECK_RAISES(MPI_Pack_size_c(huge, type, MPI_COMM_WORLD, &size), MPI_ERR_COUNT);
    MPI_Type_free(&type);
}

TEST(the_deepest_type_works_and_a_deeper_one_is_refused) {
    enum { deepest = 2048 };
    static char memory[2 * deepest + 2], packed[2 * deepest + 2];
    MPI_Datatype type = MPI_CHAR, outer;
    for (int depth = 1; depth <= deepest; ++depth) {
        memory[2 * depth] = (char)depth;
        MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 2 * depth}, (MPI_Datatype[]){type, MPI_BYTE},
                               &outer);
        if (depth > 1) MPI_Type_free(&type);
        type = outer;
    }
    CHECK_RAISES(MPI_Type_dup(type, &outer), MPI_ERR_TYPE);
    MPI_Type_commit(&type);
    MPI_Aint position = 0;
    MPI_Pack_external("external32", memory, 1, type, packed, sizeof packed, &position);
    CHECK_EQ(position, deepest + 1);
    for (int depth = 1; depth <= deepest; ++depth) CHECK_EQ(packed[depth], (char)depth);
    MPI_Type_free(&type);
}

TEST(constructors_refuse_bad_arguments) {
    MPI_Datatype type = MPI_INT;
    const int one[] = {1}, four[] = {4}, negative[] = {-1}, block[] = {MPI_DISTRIBUTE_BLOCK};
    CHECK_RAISES(MPI_Type_free(&type), MPI_ERR_TYPE);
    CHECK_RAISES(MPI_Type_contiguous(-1, MPI_INT, &type), MPI_ERR_COUNT);
    CHECK_RAISES(MPI_Type_contiguous(1, MPI_DATATYPE_NULL, &type), MPI_ERR_TYPE);
    CHECK_RAISES(MPI_Type_contiguous(1, MPI_INT, NULL), MPI_ERR_ARG);
    CHECK_RAISES(MPI_Type_vector(1, -1, 1, MPI_INT, &type), MPI_ERR_ARG);
    CHECK_RAISES(MPI_Type_indexed(1, negative, one, MPI_INT, &type), MPI_ERR_ARG);
    CHECK_RAISES(MPI_Type_indexed(1, one, NULL, MPI_INT, &type), MPI_ERR_ARG);
    CHECK_RAISES(MPI_Type_create_struct(1, one, (MPI_Aint[]){0}, NULL, &type), MPI_ERR_ARG);
    CHECK_RAISES(MPI_Type_create_subarray(0, four, one, one, MPI_ORDER_C, MPI_INT, &type), MPI_ERR_ARG);
    CHECK_RAISES(MPI_Type_create_subarray(1, four, four, one, MPI_ORDER_C, MPI_INT, &type), MPI_ERR_ARG);
    CHECK_RAISES(MPI_Type_create_subarray(1, four, one, one, -7, MPI_INT, &type), MPI_ERR_ARG);
    CHECK_RAISES(MPI_Type_create_darray(1, 1, 1, four, block, four, one, MPI_ORDER_C, MPI_INT, &type),
                 MPI_ERR_RANK);
    CHECK_RAISES(MPI_Type_create_darray(2, 0, 1, four, block, four, one, MPI_ORDER_C, MPI_INT, &type),
                 MPI_ERR_ARG);
    CHECK_RAISES(MPI_Type_create_darray(1, 0, 1, four, block, one, one, MPI_ORDER_C, MPI_INT, &type),
                 MPI_ERR_ARG);
    MPI_Type_dup(MPI_INT, &type);
    MPI_Datatype stale = type;
    MPI_Type_free(&type);
    CHECK_RAISES(MPI_Type_commit(&stale), MPI_ERR_TYPE);
}

static int size_of(MPI_Datatype type) {
    int size;
    MPI_Type_size(type, &size);
    return size;
}

TEST(fortran_types_are_found_by_precision_and_size) {
    MPI_Datatype type, again;
    int integers[2];
    MPI_Type_create_f90_integer(10, &type);
    CHECK_EQ(size_of(type), 8);
    MPI_Type_create_f90_complex(6, MPI_UNDEFINED, &type);
    CHECK_EQ(size_of(type), 8);
    MPI_Type_create_f90_real(6, 38, &type);
    CHECK_EQ(size_of(type), 8);
    MPI_Type_create_f90_real(6, 38, &again);
    CHECK(type == again);
    MPI_Type_get_contents(type, 2, 0, 0, integers, NULL, NULL);
    CHECK(integers[0] == 6 && integers[1] == 38);
    CHECK_RAISES(MPI_Type_free(&type), MPI_ERR_TYPE);
    CHECK_RAISES(MPI_Type_create_f90_real(34, 1, &type), MPI_ERR_ARG);
    CHECK_RAISES(MPI_Type_create_f90_real(MPI_UNDEFINED, MPI_UNDEFINED, &type), MPI_ERR_ARG);
    CHECK_RAISES(MPI_Type_create_f90_integer(39, &type), MPI_ERR_ARG);
    MPI_Type_match_size(MPI_TYPECLASS_COMPLEX, 16, &type);
    CHECK(type == MPI_COMPLEX16);
    CHECK_RAISES(MPI_Type_match_size(MPI_TYPECLASS_REAL, 3, &type), MPI_ERR_ARG);
    CHECK_RAISES(MPI_Type_match_size(-5, 4, &type), MPI_ERR_ARG);
}

TEST(names_are_kept_but_not_duplicated) {
    char name[MPI_MAX_OBJECT_NAME], long_name[2 * MPI_MAX_OBJECT_NAME] = "";
    int length;
    MPI_Datatype type;
    MPI_Type_get_name(MPI_DOUBLE_INT, name, &length);
    CHECK(strcmp(name, "MPI_DOUBLE_INT") == 0 && length == 14);
    MPI_Type_dup(MPI_DOUBLE_INT, &type);
    MPI_Type_get_name(type, name, &length);
    CHECK_EQ(length, 0);
    MPI_Type_set_name(type, " cell  ");
    MPI_Type_get_name(type, name, &length);
    CHECK(strcmp(name, " cell") == 0);
    memset(long_name, 'x', sizeof long_name - 1);
    MPI_Type_set_name(type, long_name);
    MPI_Type_get_name(type, name, &length);
    CHECK_EQ(length, MPI_MAX_OBJECT_NAME - 1);
    CHECK_RAISES(MPI_Type_set_name(type, NULL), MPI_ERR_ARG);
    MPI_Type_free(&type);
}

static int count_deletion(MPI_Datatype type, int keyval, void* value, void* deletions) {
    (void)keyval;
    *(int*)deletions += size_of(type) == *(int*)value;
    return MPI_SUCCESS;
}

TEST(attributes_are_copied_by_dup_and_deleted_by_free) {
    int keyval, deletions = 0, size = 12, found, *value;
    MPI_Datatype type, copy;
    MPI_Type_create_keyval(MPI_TYPE_DUP_FN, count_deletion, &keyval, &deletions);
    MPI_Type_contiguous(3, MPI_INT, &type);
    MPI_Type_set_attr(type, keyval, &size);
    MPI_Type_dup(type, &copy);
    MPI_Type_delete_attr(type, keyval);
    MPI_Type_get_attr(type, keyval, &value, &found);
    CHECK(!found && deletions == 1);
    MPI_Type_get_attr(copy, keyval, &value, &found);
    CHECK(found && value == &size);
    CHECK_RAISES(MPI_Type_set_attr(type, MPI_KEYVAL_INVALID, &size), MPI_ERR_KEYVAL);
    MPI_Type_free_keyval(&keyval);
    MPI_Type_free(&copy);
    MPI_Type_free(&type);
    CHECK_EQ(deletions, 2);
}

TEST(a_predefined_type_has_its_size_as_true_extent) {
    MPI_Aint bound = -1, span = -1;
    MPI_Type_get_true_extent(MPI_INT, &bound, &span);
    CHECK_EQ(bound, 0);
    CHECK_EQ(span, sizeof(int));
}

TEST(a_member_keeps_its_padding_when_it_is_placed_off_its_alignment) {
    MPI_Datatype inner, outer;
    MPI_Aint lower, extent;
    MPI_Type_create_hvector(3, 4, 25, MPI_INT, &inner); /* 66 bytes, padded to 68. */
    MPI_Type_create_hvector(2, 3, 273, inner, &outer);
    MPI_Type_get_extent(outer, &lower, &extent);
    CHECK_EQ(extent, 480);
    MPI_Type_free(&inner);
    MPI_Type_free(&outer);
}
