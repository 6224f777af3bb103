/* Writes of many small blocks, which must leave the bytes between them to whoever else writes there. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "files.h"

static MPI_File open_for_writing(MPI_Comm comm, const char* path, int start, int bytes, int period) {
    MPI_File file;
    MPI_Datatype block, type;
    MPI_Info info = info_of("hawser_sync_on_close=disable");
    OK(MPI_File_open(comm, path, MPI_MODE_CREATE | MPI_MODE_WRONLY, info, &file));
    MPI_Info_free(&info);
    MPI_Type_contiguous(bytes, MPI_CHAR, &block);
    MPI_Type_create_resized(block, 0, period, &type);
    OK(MPI_File_set_view(file, start, MPI_CHAR, committed(type), "native", MPI_INFO_NULL));
    MPI_Type_free(&block);
    MPI_Type_free(&type);
    return file;
}

static int on_file_server(void) { return getenv("TEST_FILE_SERVER") != NULL; }

/* Without a lock, an NFS client writes back whole pages. */
static void write_without_mpi(int descriptor, const char* data, int bytes, int offset) {
    struct flock range = {.l_type = F_WRLCK, .l_start = offset, .l_len = bytes};
    if (on_file_server()) CHECK_EQ(fcntl(descriptor, F_SETLKW, &range), 0);
    CHECK_EQ(pwrite(descriptor, data, bytes, offset), bytes);
    range.l_type = F_UNLCK;
    if (on_file_server()) CHECK_EQ(fcntl(descriptor, F_SETLK, &range), 0);
}

static char letter_at(int offset) { return (char)(1 + offset % 251); }

/* Each record has a field for every rank. All write theirs at once to a file that is growing, each in one of
 * five ways, and every byte is written only once. */
static void write_fields_at_once(int bytes, int records, int first_way) {
    enum { CALLS = 10 };
    const char* path = new_path();
    const int period = bytes * world_size, start = bytes * world_rank, way = (first_way + world_rank) % 5;
    const int each = records / CALLS * bytes;
    char *expected = scratch((size_t)records * period), *mine = scratch((size_t)records * bytes);
    for (int i = 0; i < records * period; i++) expected[i] = letter_at(i);
    for (int i = 0; i < records * bytes; i++) mine[i] = letter_at(i / bytes * period + start + i % bytes);
    MPI_Comm team;
    MPI_Comm_split(MPI_COMM_WORLD, way, 0, &team);
    MPI_File file = open_for_writing(team, path, way == 3 ? 0 : start, way == 3 ? period : bytes, period);
    const int descriptor = open(path, O_WRONLY);
    MPI_Request requests[CALLS];

    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < CALLS; i++) {
        if (way == 0) OK(MPI_File_write(file, mine + i * each, each, MPI_CHAR, MPI_STATUS_IGNORE));
        if (way == 1) OK(MPI_File_iwrite(file, mine + i * each, each, MPI_CHAR, &requests[i]));
        if (way == 2) OK(MPI_File_write_all(file, mine + i * each, each, MPI_CHAR, MPI_STATUS_IGNORE));
    }
    for (int i = 0; i < CALLS && way == 1; i++) OK(MPI_Wait(&requests[i], MPI_STATUS_IGNORE));
    for (int i = 0; i < records; i++) {
        const int offset = i * period + start;
        if (way == 3)
            OK(MPI_File_write_at(file, offset, mine + i * bytes, bytes, MPI_CHAR, MPI_STATUS_IGNORE));
        if (way == 4) write_without_mpi(descriptor, mine + i * bytes, bytes, offset);
    }
    close(descriptor);
    OK(MPI_File_close(&file));
    MPI_Comm_free(&team);
    check_contents(expected, (size_t)records * period);
    remove_path();
}

TEST_WITH_RANKS(gaps_keep_what_any_other_writer_puts_there, 2) {
    const int scale = on_file_server() ? 2 : 100; /* An emulated one takes 20 ms for a write. */
    for (int way = 0; way < 5; way++) {
        write_fields_at_once(1, 50 * scale, way);
        write_fields_at_once(27, 10 * scale, way);
    }
}

TEST(gaps_of_an_aggregated_write_keep_their_bytes) {
    enum { RECORDS = 3000 };
    const char* path = new_path();
    const int period = world_size + 2;
    char *expected = memset(scratch(RECORDS * period), '-', RECORDS * period), mine[RECORDS];
    MPI_File file = open_for_writing(MPI_COMM_WORLD, path, 1 + world_rank, 1, period);
    if (world_rank == 0) {
        const int descriptor = open(path, O_WRONLY);
        CHECK_EQ(write(descriptor, expected, RECORDS * period), RECORDS * period);
        close(descriptor);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < RECORDS; i++) mine[i] = letter_at(i * period + 1 + world_rank);
    for (int i = 0; i < RECORDS * period; i++)
        if (i % period != 0 && i % period <= world_size) expected[i] = letter_at(i);
    OK(MPI_File_write_all(file, mine, RECORDS, MPI_CHAR, MPI_STATUS_IGNORE));
    OK(MPI_File_close(&file));
    check_contents(expected, RECORDS * period);
    remove_path();
}

TEST(gaps_do_not_hide_how_far_a_short_write_got) {
    enum { LIMIT = 5000, EACH = 9000 };
    const char* path = new_path();
    MPI_File file = open_for_writing(MPI_COMM_WORLD, path, 0, 1, 2);
    MPI_Status status;
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    CHECK_EQ(setrlimit(RLIMIT_FSIZE, &(struct rlimit){LIMIT, before.rlim_max}), 0);
    const int code = MPI_File_write(file, scratch(EACH), EACH, MPI_CHAR, &status);
    CHECK_EQ(setrlimit(RLIMIT_FSIZE, &before), 0);
    CHECK_FAILS(code, MPI_ERR_IO);
    CHECK_EQ(count_of(&status, MPI_CHAR), LIMIT / 2);
    OK(MPI_File_close(&file));
    remove_path();
}
