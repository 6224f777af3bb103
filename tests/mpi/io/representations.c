/* external32, and representations of the program's own. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "files.h"

/* A long takes 4 bytes there, so the view shrinks. */
TEST(external32_is_big_endian_and_scales_the_view) {
    MPI_File file = new_file("");
    MPI_Datatype column;
    MPI_Type_create_subarray(2, (int[]){2, world_size}, (int[]){2, 1}, (int[]){0, world_rank}, MPI_ORDER_C,
                             MPI_LONG, &column);
    OK(MPI_File_set_view(file, 0, MPI_LONG, committed(column), "external32", MPI_INFO_NULL));
    MPI_Count extent = 0;
    OK(MPI_File_get_type_extent_c(file, column, &extent));
    CHECK_EQ(extent, 8 * world_size);
    MPI_Type_free(&column);

    MPI_Status status;
    long written[2] = {0x0100 + world_rank, -2}, found[3] = {0, 0, 77};
    OK(MPI_File_write_all(file, written, 2, MPI_LONG, &status));
    CHECK_EQ(count_of(&status, MPI_LONG), 2);
    unsigned char* expected = scratch(8 * world_size);
    for (int rank = 0; rank < world_size; rank++) {
        memcpy(expected + 4 * rank, (unsigned char[]){0, 0, 1, rank}, 4);
        memcpy(expected + 4 * (world_size + rank), (unsigned char[]){255, 255, 255, 254}, 4);
    }
    check_contents(expected, 8 * world_size);

    MPI_Request request;
    MPI_Datatype three;
    MPI_Type_contiguous(3, MPI_LONG, &three);
    OK(MPI_File_iread_at_all(file, 0, found, 1, committed(three), &request));
    MPI_Type_free(&three);
    OK(MPI_Wait(&request, &status));
    CHECK_EQ(count_of(&status, MPI_LONG), 2);
    CHECK(found[0] == written[0] && found[1] == -2 && found[2] == 77);
    discard(&file);
}

static MPI_Aint extent_in(MPI_File file, MPI_Datatype* type) {
    MPI_Aint extent = -1;
    OK(MPI_File_get_type_extent(file, *type, &extent));
    MPI_Type_free(type);
    return extent;
}

TEST(external32_scales_elements_and_keeps_bytes) {
    MPI_File file = new_file("");
    OK(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "external32", MPI_INFO_NULL));
    MPI_Datatype type;
    MPI_Type_vector_c(2, 1, 3, MPI_LONG, &type);
    CHECK_EQ(extent_in(file, &type), 16);
    MPI_Type_create_hvector(2, 1, 24, MPI_LONG, &type);
    CHECK_EQ(extent_in(file, &type), 28);
    MPI_Type_indexed(2, (int[]){1, 2}, (int[]){0, 5}, MPI_LONG, &type);
    CHECK_EQ(extent_in(file, &type), 28);
    MPI_Type_create_hindexed_block(2, 2, (MPI_Aint[]){0, 17}, MPI_LONG, &type);
    CHECK_EQ(extent_in(file, &type), 25);
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){MPI_DOUBLE, MPI_CHAR},
                           &type);
    CHECK_EQ(extent_in(file, &type), 9);
    MPI_Type_dup(MPI_LONG_INT, &type);
    CHECK_EQ(extent_in(file, &type), 8);
    discard(&file);
}

/* An int is six decimal digits. The extra state counts the items that were converted. */
enum { DIGITS = 6 };

static int text_extent(MPI_Datatype type, MPI_Aint* extent, void* converted) {
    (void)converted;
    *extent = DIGITS;
    return type == MPI_INT ? MPI_SUCCESS : MPI_ERR_TYPE;
}

static int write_text_c(void* numbers, MPI_Datatype type, MPI_Count count, void* text, MPI_Offset first,
                        void* converted) {
    CHECK(type == MPI_INT);
    for (MPI_Count i = 0; i < count; i++) {
        char digits[16];
        if (snprintf(digits, sizeof digits, "%06d", ((int*)numbers)[first + i]) != DIGITS) return MPI_ERR_ARG;
        memcpy((char*)text + i * DIGITS, digits, DIGITS);
    }
    *(int*)converted += (int)count;
    return MPI_SUCCESS;
}

static int read_text_c(void* numbers, MPI_Datatype type, MPI_Count count, void* text, MPI_Offset first,
                       void* converted) {
    CHECK(type == MPI_INT);
    for (MPI_Count i = 0; i < count; i++) {
        char digits[DIGITS + 1] = "";
        ((int*)numbers)[first + i] = atoi(memcpy(digits, (char*)text + i * DIGITS, DIGITS));
    }
    *(int*)converted += (int)count;
    return MPI_SUCCESS;
}

static int write_text(void* numbers, MPI_Datatype type, int count, void* text, MPI_Offset first,
                      void* converted) {
    return write_text_c(numbers, type, count, text, first, converted);
}

static int read_text(void* numbers, MPI_Datatype type, int count, void* text, MPI_Offset first,
                     void* converted) {
    return read_text_c(numbers, type, count, text, first, converted);
}

static void use_text(const char* name, const int* converted) {
    MPI_File file = new_file("");
    MPI_Status status;
    CHECK_FAILS(MPI_File_set_view(file, 0, MPI_FLOAT, MPI_FLOAT, name, MPI_INFO_NULL), MPI_ERR_CONVERSION);
    OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, name, MPI_INFO_NULL));
    CHECK_FAILS(MPI_File_write(file, (int[]){1234567}, 1, MPI_INT, &status), MPI_ERR_CONVERSION);
    OK(MPI_File_write_ordered(file, (int[]){world_rank, 42}, 2, MPI_INT, &status));
    char* expected = scratch(2 * DIGITS * world_size + 32);
    for (int rank = 0; rank < world_size; rank++)
        snprintf(expected + 2 * DIGITS * rank, 32, "%06d000042", rank);
    check_contents(expected, 2 * DIGITS * world_size);
    int found[3] = {-1, -1, -1};
    OK(MPI_File_seek(file, -2, MPI_SEEK_END));
    OK(MPI_File_read(file, found, 3, MPI_INT, &status));
    CHECK_EQ(count_of(&status, MPI_INT), 2);
    CHECK(found[0] == world_size - 1 && found[1] == 42 && found[2] == -1);
    CHECK_EQ(*converted, 4);
    discard(&file);
}

TEST(registered_representation_converts_both_ways) {
    static int converted[2];
    OK(MPI_Register_datarep("text", read_text, write_text, text_extent, &converted[0]));
    OK(MPI_Register_datarep_c("wide text", read_text_c, write_text_c, text_extent, &converted[1]));
    CHECK_FAILS(MPI_Register_datarep("text", read_text, write_text, text_extent, NULL), MPI_ERR_DUP_DATAREP);
    CHECK_FAILS(MPI_Register_datarep("native", read_text, write_text, text_extent, NULL),
                MPI_ERR_DUP_DATAREP);
    CHECK_FAILS(MPI_Register_datarep("other", read_text, write_text, NULL, NULL), MPI_ERR_ARG);
    use_text("text", &converted[0]);
    use_text("wide text", &converted[1]);
}

static int native_extent(MPI_Datatype type, MPI_Aint* extent, void* unused) {
    (void)unused;
    MPI_Aint lower;
    return MPI_Type_get_extent(type, &lower, extent);
}

TEST(null_conversion_copies_the_data) {
    OK(MPI_Register_datarep("as is", MPI_CONVERSION_FN_NULL, MPI_CONVERSION_FN_NULL, native_extent, NULL));
    MPI_File file = new_file("");
    const int number = 0x01020304;
    OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "as is", MPI_INFO_NULL));
    OK(MPI_File_write_all(file, &number, world_rank == 0, MPI_INT, MPI_STATUS_IGNORE));
    check_contents(&number, sizeof number);
    discard(&file);
}
