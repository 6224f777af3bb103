#include <string.h>
#include <wchar.h>

#include "harness.h"

TEST(absolute_addresses_pack_from_the_bottom) {
    static int number = 7;
    double real = 2.5;
    MPI_Aint addresses[2];
    MPI_Datatype type;
    char packed[16];
    int position = 4, size;
    MPI_Get_address(&real, &addresses[0]);
    MPI_Get_address(&number, &addresses[1]);
    MPI_Type_create_struct(2, (int[]){1, 1}, addresses, (MPI_Datatype[]){MPI_DOUBLE, MPI_INT}, &type);
    CHECK_RAISES(MPI_Pack(MPI_BOTTOM, 1, type, packed, 16, &position, MPI_COMM_WORLD), MPI_ERR_TYPE);
    MPI_Type_commit(&type);
    MPI_Pack_size(1, type, MPI_COMM_WORLD, &size);
    CHECK_EQ(size, 12);
    MPI_Pack(MPI_BOTTOM, 1, type, packed, 16, &position, MPI_COMM_WORLD);
    CHECK_EQ(position, 16);
    real = number = 0;
    position = 4;
    MPI_Unpack(packed, 16, &position, MPI_BOTTOM, 1, type, MPI_COMM_WORLD);
    CHECK(real == 2.5 && number == 7 && position == 16);
    MPI_Type_free(&type);
}

TEST(packing_refuses_bad_arguments) {
    int data[2] = {0}, packed[2], position = 1;
    MPI_Aint external = 0;
    CHECK_RAISES(MPI_Pack(data, 2, MPI_INT, packed, 8, &position, MPI_COMM_WORLD), MPI_ERR_TRUNCATE);
    CHECK_RAISES(MPI_Unpack(packed, 8, &position, data, 2, MPI_INT, MPI_COMM_WORLD), MPI_ERR_TRUNCATE);
    CHECK_RAISES(MPI_Pack(NULL, 1, MPI_INT, packed, 8, &position, MPI_COMM_WORLD), MPI_ERR_BUFFER);
    CHECK_RAISES(MPI_Pack(MPI_IN_PLACE, 1, MPI_INT, packed, 8, &position, MPI_COMM_WORLD), MPI_ERR_BUFFER);
    CHECK_RAISES(MPI_Pack(data, 1, MPI_INT, NULL, 8, &position, MPI_COMM_WORLD), MPI_ERR_BUFFER);
    CHECK_RAISES(MPI_Pack(data, -1, MPI_INT, packed, 8, &position, MPI_COMM_WORLD), MPI_ERR_COUNT);
    CHECK_RAISES(MPI_Pack(data, 0, MPI_INT, packed, 0, &position, MPI_COMM_WORLD), MPI_ERR_ARG);
    CHECK_RAISES(MPI_Pack(data, 1, MPI_INT, packed, 8, &position, MPI_COMM_NULL), MPI_ERR_COMM);
    CHECK_EQ(position, 1);
    CHECK_RAISES(MPI_Pack_external("native", data, 1, MPI_INT, packed, 8, &external),
                 MPI_ERR_UNSUPPORTED_DATAREP);
    CHECK_RAISES(MPI_Unpack_external("external32", packed, 7, &external, data, 2, MPI_INT), MPI_ERR_TRUNCATE);
    CHECK_RAISES(MPI_Get_address(data, NULL), MPI_ERR_ARG);
}

/* The value must have zeros in any padding. */
static void check_external(MPI_Datatype type, const void* value, const char* expected, MPI_Aint bytes) {
    char packed[32], restored[32] = {0};
    MPI_Aint position = 0, size, lb, extent;
    MPI_Pack_external_size("external32", 1, type, &size);
    CHECK_EQ(size, bytes);
    MPI_Pack_external("external32", value, 1, type, packed, bytes, &position);
    CHECK_EQ(position, bytes);
    CHECK(memcmp(packed, expected, bytes) == 0);
    position = 0;
    MPI_Unpack_external("external32", packed, bytes, &position, restored, 1, type);
    MPI_Type_get_extent(type, &lb, &extent);
    CHECK(memcmp(restored, value, extent) == 0);
}

TEST(external32_has_the_standard_bytes) {
    static const long double extended = -1.5L - 0x1p-60L;
    static const struct {
        short value;
        int index;
    } pair = {0x102, 3};
    check_external(MPI_INT, &(int){0x01020304}, "\1\2\3\4", 4);
    check_external(MPI_LONG, &(long){-2}, "\xff\xff\xff\xfe", 4);
    check_external(MPI_UNSIGNED_LONG, &(unsigned long){0xfffffffe}, "\xff\xff\xff\xfe", 4);
    check_external(MPI_WCHAR, &(wchar_t){0x8899}, "\x88\x99", 2);
    check_external(MPI_DOUBLE, &(double){1}, "\x3f\xf0\0\0\0\0\0\0", 8);
    check_external(MPI_C_FLOAT_COMPLEX, (float[]){1, -2}, "\x3f\x80\0\0\xc0\0\0\0", 8);
    check_external(MPI_LONG_DOUBLE, &extended, "\xbf\xff\x80\0\0\0\0\0\0\x10\0\0\0\0\0\0", 16);
    check_external(MPI_SHORT_INT, &pair, "\1\2\0\0\0\3", 6);
}

TEST(external32_follows_a_long_layout) {
    enum { count = 1000 };
    long values[2 * count], restored[2 * count] = {0};
    unsigned char packed[4 * count];
    MPI_Aint position = 0;
    MPI_Datatype type;
    for (int index = 0; index < 2 * count; ++index) values[index] = -index;
    MPI_Type_vector(count, 1, 2, MPI_LONG, &type);
    MPI_Type_commit(&type);
    MPI_Pack_external("external32", values, 1, type, packed, sizeof packed, &position);
    position = 0;
    MPI_Unpack_external("external32", packed, sizeof packed, &position, restored, 1, type);
    for (int index = 0; index < 2 * count; ++index) CHECK_EQ(restored[index], index % 2 ? 0 : -index);
    MPI_Type_free(&type);
}

TEST(statuses_count_whole_and_basic_elements) {
    MPI_Status status;
    MPI_Datatype empty;
    MPI_Count large;
    int count;
    MPI_Status_set_elements(&status, MPI_DOUBLE_INT, 3);
    MPI_Get_count(&status, MPI_BYTE, &count);
    CHECK_EQ(count, 20);
    MPI_Get_count(&status, MPI_DOUBLE_INT, &count);
    CHECK_EQ(count, MPI_UNDEFINED);
    MPI_Get_elements(&status, MPI_DOUBLE_INT, &count);
    CHECK_EQ(count, 3);
    MPI_Get_elements(&status, MPI_DOUBLE, &count);
    CHECK_EQ(count, MPI_UNDEFINED);
    MPI_Status_set_elements_c(&status, MPI_INT, (MPI_Count)1 << 33);
    MPI_Get_count_c(&status, MPI_2INT, &large);
    CHECK_EQ(large, (MPI_Count)1 << 32);
    MPI_Get_count(&status, MPI_2INT, &count);
    CHECK_EQ(count, MPI_UNDEFINED);
    MPI_Type_contiguous(0, MPI_INT, &empty);
    MPI_Status_set_elements(&status, empty, 0);
    MPI_Get_count(&status, empty, &count);
    CHECK_EQ(count, 0);
    MPI_Type_free(&empty);
    CHECK_RAISES(MPI_Status_set_elements_c(&status, MPI_INT, (MPI_Count)1 << 62), MPI_ERR_COUNT);
    CHECK_RAISES(MPI_Get_count(MPI_STATUS_IGNORE, MPI_INT, &count), MPI_ERR_ARG);
}

TEST(a_type_freed_in_flight_still_delivers) {
    enum { count = 32768 };
    int64_t *out = scratch(4 * count * sizeof *out), *in = scratch(4 * count * sizeof *in);
    const int left = (world_rank + world_size - 1) % world_size;
    MPI_Request requests[2];
    MPI_Datatype column, reversed;
    for (int index = 0; index < 4 * count; ++index) out[index] = index + world_rank;
    MPI_Type_vector(count, 1, 4, MPI_INT64_T, &column);
    MPI_Type_vector(count, 1, -3, MPI_INT64_T, &reversed);
    MPI_Type_commit(&column);
    MPI_Type_commit(&reversed);
    MPI_Irecv(in + 3 * (count - 1), 1, reversed, left, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Type_free(&reversed);
    MPI_Isend(out, 1, column, (world_rank + 1) % world_size, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Type_free(&column);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    for (int index = 0; index < 3 * count; ++index)
        CHECK_EQ(in[index], index % 3 ? 0 : 4 * (count - 1 - index / 3) + left);
}
