/* What open files and their requests cost, and how they share the threads that read and write. */
#include <fcntl.h>
#include <glob.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "files.h"

/* The pool has four threads, and as many again may be on their way out. */
enum { MOST_FILE_THREADS = 8, MORE_THAN_THREADS = 12 };

static int count_descriptors(void) {
    glob_t found;
    CHECK_EQ(glob("/proc/self/fd/*", 0, NULL, &found), 0);
    const int count = (int)found.gl_pathc;
    globfree(&found);
    return count;
}

static int count_file_threads(void) {
    glob_t found;
    int count = 0;
    CHECK_EQ(glob("/proc/self/task/*/comm", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char name[32];
        FILE* stream = fopen(found.gl_pathv[i], "r");
        if (!stream) continue;
        count += fgets(name, sizeof name, stream) && strcmp(name, "hawser-file\n") == 0;
        fclose(stream);
    }
    globfree(&found);
    return count;
}

static long allocated_bytes(void) {
    const struct mallinfo2 heap = mallinfo2();
    return (long)(heap.uordblks + heap.hblkhd);
}

/* The name of one of this rank's own files. It lasts until the next call. */
static const char* own_path(const char* stem, int index) {
    static char path[700];
    snprintf(path, sizeof path, "%s.%d.%d", stem, world_rank, index);
    return path;
}

static MPI_File open_unsynced(MPI_Comm comm, const char* path) {
    MPI_File file;
    MPI_Info info = info_of("hawser_sync_on_close=disable");
    OK(MPI_File_open(comm, path, MPI_MODE_CREATE | MPI_MODE_RDWR, info, &file));
    MPI_Info_free(&info);
    return file;
}

static void wait_for_all(int count, MPI_Request* requests) {
    for (int i = 0; i < count; i++) OK(MPI_Wait(&requests[i], MPI_STATUS_IGNORE));
}

TEST(pool_serves_many_files_with_few_threads_and_no_more_descriptors) {
    enum { FILES = 150, MOST_NEW_CONNECTIONS = 30 };
    const char* stem = new_path();
    MPI_File files[FILES];
    MPI_Request requests[FILES];
    int numbers[FILES], found[FILES];
    const int descriptors = count_descriptors();
    for (int i = 0; i < FILES; i++) files[i] = open_unsynced(MPI_COMM_SELF, own_path(stem, 0));
    for (int i = 0; i < FILES; i++) {
        numbers[i] = i;
        OK(MPI_File_iwrite_at(files[i], i * sizeof(int), &numbers[i], 1, MPI_INT, &requests[i]));
    }
    CHECK(count_file_threads() <= MOST_FILE_THREADS);
    CHECK(count_descriptors() <= descriptors + FILES + MOST_NEW_CONNECTIONS);
    wait_for_all(FILES, requests);
    for (int i = 0; i < FILES; i++) OK(MPI_File_close(&files[i]));

    MPI_File file = open_unsynced(MPI_COMM_SELF, own_path(stem, 0));
    OK(MPI_File_read(file, found, FILES, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_close(&file));
    CHECK(memcmp(found, numbers, sizeof found) == 0);
    CHECK_EQ(unlink(own_path(stem, 0)), 0);
    remove_path();
}

/* The program itself holds the locks, and lets go of them only when another file's write has ended. */
TEST(pool_passes_over_locked_files_and_keeps_the_order_of_each) {
    enum { LOCKED = MORE_THAN_THREADS };
    const char* stem = new_path();
    MPI_File files[LOCKED];
    MPI_Request earlier[LOCKED], later[LOCKED], unhindered;
    int holders[LOCKED];
    for (int i = 0; i < LOCKED; i++) {
        files[i] = open_unsynced(MPI_COMM_SELF, own_path(stem, i));
        holders[i] = open(own_path(stem, i), O_RDWR);
        CHECK_EQ(unlink(own_path(stem, i)), 0);
        CHECK_EQ(lockf(holders[i], F_LOCK, 1), 0);
        OK(MPI_File_set_atomicity(files[i], 1));
        OK(MPI_File_iwrite_at(files[i], 0, "aa", 2, MPI_CHAR, &earlier[i]));
        OK(MPI_File_iwrite_at(files[i], 1, "bb", 2, MPI_CHAR, &later[i]));
    }
    MPI_File other = open_unsynced(MPI_COMM_SELF, own_path(stem, 0));
    CHECK_EQ(unlink(own_path(stem, 0)), 0);
    OK(MPI_File_iwrite(other, "c", 1, MPI_CHAR, &unhindered));
    OK(MPI_Wait(&unhindered, MPI_STATUS_IGNORE));
    OK(MPI_File_close(&other));
    CHECK(count_file_threads() <= MOST_FILE_THREADS);

    for (int i = 0; i < LOCKED; i++) {
        char found[4] = "";
        CHECK_EQ(pread(holders[i], found, 3, 0), 0);
        CHECK_EQ(lockf(holders[i], F_ULOCK, 1), 0);
        OK(MPI_Wait(&later[i], MPI_STATUS_IGNORE));
        OK(MPI_Wait(&earlier[i], MPI_STATUS_IGNORE));
        CHECK_EQ(pread(holders[i], found, 3, 0), 3);
        CHECK(strcmp(found, "abb") == 0);
        OK(MPI_File_close(&files[i]));
        close(holders[i]);
    }
    remove_path();
}

/* With romio_ds_write, aggregators lock their windows. */
TEST_WITH_RANKS(pool_repeats_a_round_of_a_collective_write_that_met_a_lock, 2) {
    enum { EACH = 200 };
    const char* path = new_path();
    MPI_File file;
    MPI_Request request;
    MPI_Info info = info_of("romio_ds_write=enable cb_buffer_size=256");
    OK(MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_CREATE | MPI_MODE_RDWR, info, &file));
    MPI_Info_free(&info);
    MPI_Datatype type = every(MPI_INT, world_size);
    OK(MPI_File_set_view(file, world_rank * sizeof(int), MPI_INT, type, "native", MPI_INFO_NULL));
    MPI_Type_free(&type);
    int data[EACH], *expected = scratch(sizeof data * world_size), done = 0;
    for (int i = 0; i < EACH * world_size; i++) expected[i] = i;
    for (int i = 0; i < EACH; i++) data[i] = i * world_size + world_rank;

    const int holder = open(path, O_RDWR);
    if (world_rank == 0) CHECK_EQ(lockf(holder, F_LOCK, 0), 0);
    MPI_Barrier(MPI_COMM_WORLD);
    OK(MPI_File_iwrite_all(file, data, EACH, MPI_INT, &request));
    for (int tries = 0; tries < 50; tries++) {
        OK(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
        CHECK(!done);
        usleep(1000);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    close(holder);
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    check_contents(expected, sizeof data * world_size);
    OK(MPI_File_close(&file));
    remove_path();
}

TEST(reads_of_empty_pipes_hold_up_no_other_file) {
    enum { PIPES = MORE_THAN_THREADS };
    const char* stem = new_path();
    MPI_File readers[PIPES], writers[PIPES];
    MPI_Request reads[PIPES], writes[PIPES];
    char found[PIPES] = "";
    for (int i = 0; i < PIPES; i++) {
        CHECK_EQ(mkfifo(own_path(stem, i), 0600), 0);
        readers[i] = open_unsynced(MPI_COMM_SELF, own_path(stem, i));
        writers[i] = open_unsynced(MPI_COMM_SELF, own_path(stem, i));
        OK(MPI_File_iread(readers[i], &found[i], 1, MPI_CHAR, &reads[i]));
    }
    for (int i = 0; i < PIPES; i++) OK(MPI_File_iwrite(writers[i], "p", 1, MPI_CHAR, &writes[i]));
    wait_for_all(PIPES, writes);
    wait_for_all(PIPES, reads);
    for (int i = 0; i < PIPES; i++) {
        CHECK_EQ(found[i], 'p');
        OK(MPI_File_close(&readers[i]));
        OK(MPI_File_close(&writers[i]));
        /* Only now: NFS keeps an open file under another name, and removes that some time after its closing.
         */
        CHECK_EQ(unlink(own_path(stem, i)), 0);
    }
    remove_path();
}

SLOW_TEST(idle_threads_end_and_later_work_starts_new_ones, 1) {
    MPI_File file = new_file("");
    for (int round = 0; round < 2; round++) {
        MPI_Request request;
        OK(MPI_File_iwrite_at(file, world_rank, "x", 1, MPI_CHAR, &request));
        OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        for (int tries = 0; count_file_threads() != 0; tries++) {
            CHECK(tries < 3000);
            usleep(20000);
        }
    }
    discard(&file);
}

/* Each call is aggregated over a whole window of 2 MiB, though it writes little. */
TEST_WITH_RANKS(open_files_keep_no_buffers_of_calls_that_have_ended, 2) {
    enum { FILES = 16, EACH = 8, WINDOW_BYTES = 2 << 20 };
    const char* path = new_path();
    MPI_File files[FILES];
    const int data[EACH] = {0};
    MPI_Datatype type = every(MPI_INT, WINDOW_BYTES / sizeof data);
    const long before = allocated_bytes();
    for (int i = 0; i < FILES; i++) {
        MPI_Request request;
        files[i] = open_unsynced(MPI_COMM_WORLD, path);
        OK(MPI_File_set_view(files[i], world_rank * sizeof(int), MPI_INT, type, "native", MPI_INFO_NULL));
        OK(MPI_File_iwrite_all(files[i], data, EACH, MPI_INT, &request));
        OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
    CHECK(allocated_bytes() - before < FILES * WINDOW_BYTES / 4);
    MPI_Type_free(&type);
    for (int i = 0; i < FILES; i++) OK(MPI_File_close(&files[i]));
    remove_path();
}

TEST(freed_requests_keep_no_converted_data_once_they_have_ended) {
    enum { REQUESTS = 200, CONVERTED_INTS = 8192 };
    const char* stem = new_path();
    MPI_File file = open_unsynced(MPI_COMM_SELF, own_path(stem, 0));
    CHECK_EQ(unlink(own_path(stem, 0)), 0);
    OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "external32", MPI_INFO_NULL));
    static const int data[CONVERTED_INTS];
    MPI_Request request;
    const long before = allocated_bytes();
    for (int i = 0; i < REQUESTS; i++) {
        OK(MPI_File_iwrite_at(file, 0, data, CONVERTED_INTS, MPI_INT, &request));
        OK(i + 1 < REQUESTS ? MPI_Request_free(&request) : MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
    /* The last has ended, and so have all before it. */
    CHECK(allocated_bytes() - before < (long)(REQUESTS * sizeof data / 8));
    OK(MPI_File_close(&file));
    remove_path();
}
