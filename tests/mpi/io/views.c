/* Views and pointers that the model does not reach, and large files. */
#include <string.h>

#include "files.h"

TEST(view_outlives_its_types_and_is_given_back) {
    MPI_File file = new_file("");
    MPI_Datatype type = every(MPI_INT, 3), etype, filetype;
    OK(MPI_File_set_view(file, 5, MPI_INT, type, "internal", MPI_INFO_NULL));
    MPI_Type_free(&type);
    MPI_Offset displacement = 0;
    MPI_Aint extent = 0;
    char name[MPI_MAX_DATAREP_STRING];
    OK(MPI_File_get_view(file, &displacement, &etype, &filetype, name));
    CHECK(displacement == 5 && etype == MPI_INT && strcmp(name, "internal") == 0);
    OK(MPI_File_get_type_extent(file, filetype, &extent));
    CHECK_EQ(extent, 3 * sizeof(int));
    MPI_Type_free(&filetype);
    OK(MPI_File_get_byte_offset(file, 2, &displacement));
    CHECK_EQ(displacement, 5 + 6 * sizeof(int));
    discard(&file);
}

TEST(sequential_view_starts_at_the_shared_pointer) {
    MPI_File file;
    int amode = MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL | MPI_MODE_DELETE_ON_CLOSE;
    OK(MPI_File_open(MPI_COMM_WORLD, new_path(), amode, MPI_INFO_NULL, &file));
    CHECK_FAILS(MPI_File_write(file, "a", 1, MPI_CHAR, MPI_STATUS_IGNORE), MPI_ERR_UNSUPPORTED_OPERATION);
    CHECK_FAILS(MPI_File_set_view(file, 0, MPI_CHAR, MPI_CHAR, "native", MPI_INFO_NULL), MPI_ERR_ARG);
    OK(MPI_File_write_shared(file, "a", 1, MPI_CHAR, MPI_STATUS_IGNORE));
    OK(MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_CHAR, MPI_CHAR, "native", MPI_INFO_NULL));
    OK(MPI_File_write_ordered(file, "b", 1, MPI_CHAR, MPI_STATUS_IGNORE));
    char* expected = memset(scratch(2 * world_size), 'b', 2 * world_size);
    check_contents(memset(expected, 'a', world_size), 2 * world_size);
    discard(&file);
}

TEST(read_only_view_may_overlap_itself) {
    const char* path = new_path();
    MPI_File file;
    OK(MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
    OK(MPI_File_write_all(file, "abcdef", world_rank == 0 ? 6 : 0, MPI_CHAR, MPI_STATUS_IGNORE));
    OK(MPI_File_close(&file));
    MPI_Datatype type;
    MPI_Type_indexed(2, (int[]){2, 2}, (int[]){0, 1}, MPI_CHAR, &type);
    OK(MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file));
    OK(MPI_File_set_view(file, 0, MPI_CHAR, committed(type), "native", MPI_INFO_NULL));
    MPI_Type_free(&type);
    char text[12] = "";
    MPI_Offset position = 0;
    OK(MPI_File_read_all(file, text, 11, MPI_CHAR, MPI_STATUS_IGNORE));
    CHECK(strcmp(text, "abbcdeef") == 0);
    OK(MPI_File_get_position(file, &position));
    CHECK_EQ(position, 8);
    discard(&file);
}

/* The file is sparse. With a round for every window, this would take 2^30 of them. */
TEST(far_apart_blocks_cost_no_more_than_near_ones) {
    const MPI_Offset far = (MPI_Offset)16 << 30;
    MPI_File file = new_file("cb_buffer_size=16 romio_cb_write=enable romio_cb_read=enable");
    MPI_Datatype type;
    MPI_Type_create_resized(MPI_INT, 0, far, &type);
    OK(MPI_File_set_view(file, world_rank * sizeof(int), MPI_INT, committed(type), "native", MPI_INFO_NULL));
    MPI_Type_free(&type);
    int written[2] = {world_rank, ~world_rank}, found[2] = {0, 0};
    MPI_Offset size = 0;
    OK(MPI_File_write_all(file, written, 2, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_read_at_all(file, 0, found, 2, MPI_INT, MPI_STATUS_IGNORE));
    CHECK(found[0] == written[0] && found[1] == written[1]);
    OK(MPI_File_get_size(file, &size));
    CHECK_EQ(size, far + world_size * sizeof(int));
    discard(&file);
}

SLOW_TEST(count_may_pass_two_to_the_31, 2) {
    const MPI_Count all = ((MPI_Count)1 << 31) + 4097, count = world_rank == 0 ? all : 0;
    MPI_File file = new_file("romio_cb_read=enable");
    MPI_Status status;
    char* data = scratch(count);
    for (MPI_Count i = 0; i < count; i += 4096) data[i] = (char)(1 + i % 127);
    OK(MPI_File_write_at_all_c(file, all, data, count, MPI_BYTE, &status));
    CHECK_EQ(count_of(&status, MPI_BYTE), count);
    for (int collective = 0; collective < 2; collective++) {
        for (MPI_Count i = 0; i < count; i += 4096) data[i] = 0;
        OK((collective ? MPI_File_read_at_all_c : MPI_File_read_at_c)(file, all, data, count, MPI_BYTE,
                                                                      &status));
        CHECK_EQ(count_of(&status, MPI_BYTE), count);
        for (MPI_Count i = 0; i < count; i += 4096) CHECK_EQ(data[i], 1 + i % 127);
    }
    discard(&file);
}
