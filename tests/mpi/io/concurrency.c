/* Ranks, requests and threads that use one file at once. */
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "files.h"

enum { RECORDS = 20, MOST_THREADS = 3 };

typedef struct {
    MPI_File file;
    int first;
} Appender;

static void* append_records(void* argument) {
    const Appender* appender = argument;
    for (int i = 0; i < RECORDS; i++) {
        int record[2] = {appender->first + i, ~(appender->first + i)};
        OK(MPI_File_write_shared(appender->file, record, 2, MPI_INT, MPI_STATUS_IGNORE));
    }
    return NULL;
}

TEST(shared_pointer_gives_each_record_its_own_place) {
    int level;
    MPI_Query_thread(&level);
    int threads = level == MPI_THREAD_MULTIPLE ? MOST_THREADS : 1, total = RECORDS * threads * world_size;
    MPI_File file = new_file("");
    pthread_t others[MOST_THREADS];
    Appender appenders[MOST_THREADS];
    for (int i = 0; i < threads; i++) appenders[i] = (Appender){file, (world_rank * threads + i) * RECORDS};
    for (int i = 1; i < threads; i++) pthread_create(&others[i], NULL, append_records, &appenders[i]);
    append_records(&appenders[0]);
    for (int i = 1; i < threads; i++) pthread_join(others[i], NULL);
    MPI_Barrier(MPI_COMM_WORLD);

    MPI_Status status;
    int *records = scratch(2 * sizeof(int) * (total + 1)), *seen = scratch(sizeof(int) * total);
    OK(MPI_File_read_at(file, 0, records, 2 * total + 2, MPI_INT, &status));
    CHECK_EQ(count_of(&status, MPI_INT), 2 * total);
    for (const int* record = records; record < records + 2 * total; record += 2) {
        CHECK(record[0] >= 0 && record[0] < total && record[1] == ~record[0]);
        CHECK_EQ(seen[record[0]]++, 0);
    }
    discard(&file);
}

/* Makes no MPI call. */
static void await_size(const char* path, long size) {
    struct stat facts;
    for (int tries = 0; stat(path, &facts) != 0 || facts.st_size < size; tries++) {
        CHECK(tries < 60000);
        usleep(1000);
    }
}

TEST_WITH_RANKS(file_work_goes_on_while_ranks_are_outside_mpi, 2) {
    const char* path = new_path();
    MPI_File file;
    OK(MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
    if (world_rank > 0) OK(MPI_File_write_shared(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE));
    await_size(path, world_size - 1);

    MPI_Request request;
    MPI_Datatype type = every(MPI_CHAR, world_size);
    OK(MPI_File_set_view(file, world_rank, MPI_CHAR, type, "native", MPI_INFO_NULL));
    MPI_Type_free(&type);
    OK(MPI_File_iwrite_all(file, "abc", 3, MPI_CHAR, &request));
    await_size(path, 3L * world_size);
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    OK(MPI_File_close(&file));
    remove_path();
}

TEST(nonblocking_collectives_start_alone_and_end_in_any_order) {
    enum { CALLS = 4, EACH = 50 };
    MPI_File file = new_file("cb_buffer_size=96");
    MPI_Datatype type = every(MPI_INT, world_size);
    OK(MPI_File_set_view(file, world_rank * sizeof(int), MPI_INT, type, "native", MPI_INFO_NULL));
    MPI_Type_free(&type);
    int data[CALLS * EACH], *expected = scratch(sizeof data * world_size);
    for (int i = 0; i < CALLS * EACH * world_size; i++) expected[i] = i;
    for (int i = 0; i < CALLS * EACH; i++) data[i] = i * world_size + world_rank;

    MPI_Request requests[CALLS];
    if (world_rank > 0) MPI_Recv(NULL, 0, MPI_INT, world_rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < CALLS - 1; i++)
        OK(MPI_File_iwrite_all(file, data + i * EACH, EACH, MPI_INT, &requests[i]));
    if (world_rank < world_size - 1) MPI_Send(NULL, 0, MPI_INT, world_rank + 1, 0, MPI_COMM_WORLD);
    OK(MPI_File_write_all(file, data + (CALLS - 1) * EACH, EACH, MPI_INT, MPI_STATUS_IGNORE));
    for (int i = 0; i < CALLS - 1; i++)
        OK(MPI_Wait(&requests[(i + world_rank) % (CALLS - 1)], MPI_STATUS_IGNORE));
    check_contents(expected, sizeof data * world_size);
    discard(&file);
}

TEST(atomic_accesses_are_never_mixed) {
    enum { BLOCKS = 200 };
    MPI_File file = new_file("romio_ds_read=disable");
    MPI_Datatype type = every(MPI_INT, 2);
    OK(MPI_File_set_view(file, 0, MPI_INT, type, "native", MPI_INFO_NULL));
    MPI_Type_free(&type);
    int atomic = 0, written[BLOCKS], found[BLOCKS];
    OK(MPI_File_set_atomicity(file, 1));
    OK(MPI_File_get_atomicity(file, &atomic));
    CHECK_EQ(atomic, 1);
    for (int round = 0; round < 15; round++) {
        MPI_Request request;
        for (int i = 0; i < BLOCKS; i++) written[i] = round * world_size + world_rank;
        if (round == 0) OK(MPI_File_write_at(file, 0, written, BLOCKS, MPI_INT, MPI_STATUS_IGNORE));
        OK(MPI_File_iwrite_at(file, 0, written, BLOCKS, MPI_INT, &request));
        OK(MPI_File_read_at(file, 0, found, BLOCKS, MPI_INT, MPI_STATUS_IGNORE));
        for (int i = 0; i < BLOCKS; i++) CHECK_EQ(found[i], found[0]);
        OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
    discard(&file);
}

/* Rank 0 writes the odd bytes one by one, while the others write all the even ones again and again. */
static void write_between_others(const char* hints) {
    enum { PAIRS = 500 };
    MPI_File file = new_file(hints);
    MPI_Datatype type = every(MPI_CHAR, 2);
    OK(MPI_File_set_view(file, 0, MPI_CHAR, world_rank == 0 ? MPI_CHAR : type, "native", MPI_INFO_NULL));
    MPI_Type_free(&type);
    char evens[PAIRS], expected[2 * PAIRS];
    memset(evens, 'e', sizeof evens);
    for (int i = 0; i < 2 * PAIRS; i++) expected[i] = i % 2 ? 'o' : 'e';
    for (int i = 0; i < (world_rank == 0 ? PAIRS : 20); i++)
        OK(world_rank == 0 ? MPI_File_write_at(file, 2 * i + 1, "o", 1, MPI_CHAR, MPI_STATUS_IGNORE)
                           : MPI_File_write_at(file, 0, evens, PAIRS, MPI_CHAR, MPI_STATUS_IGNORE));
    check_contents(expected, sizeof expected);
    discard(&file);
}

TEST_WITH_RANKS(writes_leave_the_bytes_in_their_gaps_alone, 2) {
    write_between_others("");
    write_between_others("romio_ds_write=enable");
}
