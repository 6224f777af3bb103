/* The _c forms of the constructors and of packing. */
#include <string.h>

#include "harness.h"

static const int numbers[] = {0, 1, 2, 3, 4, 5, 6, 7};

/* One element must hold these two of `numbers`. Frees the type. */
static void check_picks(MPI_Datatype type, int first, int second) {
    int packed[2] = {-1, -1}, back[8] = {0};
    MPI_Count position = 0, lowest, extent, lowest_x, extent_x;
    MPI_Type_commit(&type);
    MPI_Pack_c(numbers, 1, type, packed, sizeof packed, &position, MPI_COMM_SELF);
    CHECK(position == sizeof packed && packed[0] == first && packed[1] == second);
    position = 0;
    MPI_Unpack_c(packed, sizeof packed, &position, back, 1, type, MPI_COMM_SELF);
    CHECK(back[first] == first && back[second] == second);
    MPI_Type_get_true_extent_c(type, &lowest, &extent);
    MPI_Type_get_true_extent_x(type, &lowest_x, &extent_x);
    CHECK_EQ(lowest, first * sizeof(int));
    CHECK_EQ(extent, (second - first + 1) * sizeof(int));
    CHECK(lowest_x == lowest && extent_x == extent);
    MPI_Type_free(&type);
}

TEST(wide_constructors_pick_their_elements) {
    const MPI_Count ones[] = {1, 1}, places[] = {2, 5}, bytes[] = {4, 24}, far = (MPI_Count)1 << 40;
    MPI_Datatype type;
    MPI_Type_indexed_c(2, ones, places, MPI_INT, &type);
    check_picks(type, 2, 5);
    MPI_Type_create_hindexed_c(2, ones, bytes, MPI_INT, &type);
    check_picks(type, 1, 6);
    MPI_Type_create_indexed_block_c(2, 1, places, MPI_INT, &type);
    check_picks(type, 2, 5);
    MPI_Type_create_hindexed_block_c(2, 1, bytes, MPI_INT, &type);
    check_picks(type, 1, 6);
    MPI_Type_create_hvector_c(2, 1, 12, MPI_INT, &type);
    check_picks(type, 0, 3);
    MPI_Type_create_struct_c(2, ones, bytes, (MPI_Datatype[]){MPI_INT, MPI_UNSIGNED}, &type);
    check_picks(type, 1, 6);
    MPI_Type_create_darray_c(4, 3, 1, (MPI_Count[]){8}, (int[]){MPI_DISTRIBUTE_CYCLIC}, (int[]){1},
                             (int[]){4}, MPI_ORDER_C, MPI_INT, &type);
    check_picks(type, 3, 7);

    MPI_Count lowest, extent;
    MPI_Type_create_resized_c(MPI_INT, -far, 3 * far, &type);
    MPI_Type_get_extent_c(type, &lowest, &extent);
    CHECK(lowest == -far && extent == 3 * far);
    MPI_Type_free(&type);
}

TEST(wide_external_packing_is_big_endian) {
    char packed[8];
    int back[2] = {0};
    MPI_Count size, position = 0;
    MPI_Pack_external_size_c("external32", (MPI_Count)1 << 32, MPI_INT, &size);
    CHECK_EQ(size, (MPI_Count)1 << 34);
    MPI_Pack_external_c("external32", numbers + 1, 2, MPI_INT, packed, sizeof packed, &position);
    CHECK(position == 8 && memcmp(packed, "\0\0\0\1\0\0\0\2", 8) == 0);
    position = 0;
    MPI_Unpack_external_c("external32", packed, sizeof packed, &position, back, 2, MPI_INT);
    CHECK(position == 8 && back[0] == 1 && back[1] == 2);
}

TEST(wide_element_counts_pass_an_int) {
    MPI_Status status;
    MPI_Count elements;
    MPI_Status_set_elements_x(&status, MPI_INT, (MPI_Count)5 << 30);
    MPI_Get_elements_c(&status, MPI_INT, &elements);
    CHECK_EQ(elements, (MPI_Count)5 << 30);
}
