/* Every procedure that reads or writes, in both widths. */
#include <string.h>

#include "files.h"

enum { PER_RANK = 3 };

static MPI_File file;
static MPI_Status status;
static MPI_Request request;
static int data[PER_RANK], turn;
static MPI_Offset mine;

static int value_at(MPI_Offset place) { return 1000 * turn + (int)place; }

static void start(void) {
    file = new_file("");
    OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
    mine = PER_RANK * world_rank;
}

/* Whatever the pointer, each rank's data then belongs at `mine`. */
static void before(void) {
    OK(MPI_File_seek(file, mine, MPI_SEEK_SET));
    OK(MPI_File_seek_shared(file, 0, MPI_SEEK_SET));
    memset(&status, 0xff, sizeof status);
}

static void before_writing(void) {
    turn++;
    for (int i = 0; i < PER_RANK; i++) data[i] = value_at(mine + i);
    before();
}

static void after_writing(void) {
    int* expected = scratch(sizeof data * world_size);
    for (int i = 0; i < PER_RANK * world_size; i++) expected[i] = value_at(i);
    CHECK_EQ(count_of(&status, MPI_INT), PER_RANK);
    check_contents(expected, sizeof data * world_size);
}

static void before_reading(void) {
    memset(data, 0, sizeof data);
    before();
}

static void after_reading(void) {
    CHECK_EQ(count_of(&status, MPI_INT), PER_RANK);
    for (int i = 0; i < PER_RANK; i++) CHECK_EQ(data[i], value_at(mine + i));
}

static void await_turn(void) {
    if (world_rank > 0) MPI_Recv(NULL, 0, MPI_INT, world_rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static int pass_turn(int code) {
    if (world_rank < world_size - 1) MPI_Send(NULL, 0, MPI_INT, world_rank + 1, 0, MPI_COMM_WORLD);
    return code;
}

#define DATA data, PER_RANK, MPI_INT
#define WAITED(call) ((call) || MPI_Wait(&request, &status))
#define ENDED(call, end) ((call) || end(file, data, &status))
#define IN_TURN(call) (await_turn(), pass_turn(call))
#define WRITES(call) (before_writing(), succeeded(call, __LINE__), after_writing())
#define READS(call) (before_reading(), succeeded(call, __LINE__), after_reading())

static void succeeded(int code, int line) {
    if (code != MPI_SUCCESS) fail_test(__FILE__, line, "the call failed");
}

TEST(every_form_with_explicit_offsets) {
    start();
    WRITES(MPI_File_write_at(file, mine, DATA, &status));
    READS(MPI_File_read_at(file, mine, DATA, &status));
    WRITES(MPI_File_write_at_c(file, mine, DATA, &status));
    READS(MPI_File_read_at_c(file, mine, DATA, &status));
    WRITES(WAITED(MPI_File_iwrite_at(file, mine, DATA, &request)));
    READS(WAITED(MPI_File_iread_at(file, mine, DATA, &request)));
    WRITES(WAITED(MPI_File_iwrite_at_c(file, mine, DATA, &request)));
    READS(WAITED(MPI_File_iread_at_c(file, mine, DATA, &request)));
    WRITES(MPI_File_write_at_all(file, mine, DATA, &status));
    READS(MPI_File_read_at_all(file, mine, DATA, &status));
    WRITES(MPI_File_write_at_all_c(file, mine, DATA, &status));
    READS(MPI_File_read_at_all_c(file, mine, DATA, &status));
    WRITES(WAITED(MPI_File_iwrite_at_all(file, mine, DATA, &request)));
    READS(WAITED(MPI_File_iread_at_all(file, mine, DATA, &request)));
    WRITES(WAITED(MPI_File_iwrite_at_all_c(file, mine, DATA, &request)));
    READS(WAITED(MPI_File_iread_at_all_c(file, mine, DATA, &request)));
    WRITES(ENDED(MPI_File_write_at_all_begin(file, mine, DATA), MPI_File_write_at_all_end));
    READS(ENDED(MPI_File_read_at_all_begin(file, mine, DATA), MPI_File_read_at_all_end));
    WRITES(ENDED(MPI_File_write_at_all_begin_c(file, mine, DATA), MPI_File_write_at_all_end));
    READS(ENDED(MPI_File_read_at_all_begin_c(file, mine, DATA), MPI_File_read_at_all_end));
    discard(&file);
}

TEST(every_form_with_individual_pointers) {
    start();
    WRITES(MPI_File_write(file, DATA, &status));
    READS(MPI_File_read(file, DATA, &status));
    WRITES(MPI_File_write_c(file, DATA, &status));
    READS(MPI_File_read_c(file, DATA, &status));
    WRITES(WAITED(MPI_File_iwrite(file, DATA, &request)));
    READS(WAITED(MPI_File_iread(file, DATA, &request)));
    WRITES(WAITED(MPI_File_iwrite_c(file, DATA, &request)));
    READS(WAITED(MPI_File_iread_c(file, DATA, &request)));
    WRITES(MPI_File_write_all(file, DATA, &status));
    READS(MPI_File_read_all(file, DATA, &status));
    WRITES(MPI_File_write_all_c(file, DATA, &status));
    READS(MPI_File_read_all_c(file, DATA, &status));
    WRITES(WAITED(MPI_File_iwrite_all(file, DATA, &request)));
    READS(WAITED(MPI_File_iread_all(file, DATA, &request)));
    WRITES(WAITED(MPI_File_iwrite_all_c(file, DATA, &request)));
    READS(WAITED(MPI_File_iread_all_c(file, DATA, &request)));
    WRITES(ENDED(MPI_File_write_all_begin(file, DATA), MPI_File_write_all_end));
    READS(ENDED(MPI_File_read_all_begin(file, DATA), MPI_File_read_all_end));
    WRITES(ENDED(MPI_File_write_all_begin_c(file, DATA), MPI_File_write_all_end));
    READS(ENDED(MPI_File_read_all_begin_c(file, DATA), MPI_File_read_all_end));
    discard(&file);
}

TEST(every_form_with_shared_pointers) {
    start();
    WRITES(IN_TURN(MPI_File_write_shared(file, DATA, &status)));
    READS(IN_TURN(MPI_File_read_shared(file, DATA, &status)));
    WRITES(IN_TURN(MPI_File_write_shared_c(file, DATA, &status)));
    READS(IN_TURN(MPI_File_read_shared_c(file, DATA, &status)));
    WRITES(IN_TURN(WAITED(MPI_File_iwrite_shared(file, DATA, &request))));
    READS(IN_TURN(WAITED(MPI_File_iread_shared(file, DATA, &request))));
    WRITES(IN_TURN(WAITED(MPI_File_iwrite_shared_c(file, DATA, &request))));
    READS(IN_TURN(WAITED(MPI_File_iread_shared_c(file, DATA, &request))));
    WRITES(MPI_File_write_ordered(file, DATA, &status));
    READS(MPI_File_read_ordered(file, DATA, &status));
    WRITES(MPI_File_write_ordered_c(file, DATA, &status));
    READS(MPI_File_read_ordered_c(file, DATA, &status));
    WRITES(ENDED(MPI_File_write_ordered_begin(file, DATA), MPI_File_write_ordered_end));
    READS(ENDED(MPI_File_read_ordered_begin(file, DATA), MPI_File_read_ordered_end));
    WRITES(ENDED(MPI_File_write_ordered_begin_c(file, DATA), MPI_File_write_ordered_end));
    READS(ENDED(MPI_File_read_ordered_begin_c(file, DATA), MPI_File_read_ordered_end));
    discard(&file);
}
