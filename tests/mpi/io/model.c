/* Random views, hints and calls, against a model of the file. MPI_Unpack says where a view's bytes lie. */
#include <stdio.h>
#include <string.h>

#include "files.h"

enum { ROUNDS = 60, COPIES = 3 };

static int below(int bound) { return (int)shared_random(bound); }

static MPI_Aint extent_of(MPI_Datatype type) {
    MPI_Aint lower, extent;
    MPI_Type_get_extent(type, &lower, &extent);
    return extent;
}

/* Its bytes ascend, and lie between 0 and its extent. */
static MPI_Datatype random_type(int depth) {
    MPI_Datatype made, padded;
    if (depth == 0) {
        MPI_Type_contiguous(below(2) ? 1 << below(4) : 1 + below(11), MPI_BYTE, &made);
        return committed(made);
    }
    MPI_Datatype parts[2] = {random_type(depth - 1), random_type(below(depth))};
    int lengths[4], places[4], count = 1 + below(4), block = 1 + below(3);
    for (int i = 0, end = 0; i < count; end = places[i] + lengths[i], i++) {
        places[i] = end + below(3);
        lengths[i] = i == 0 ? block : below(3);
    }
    switch (below(4)) {
        case 0: MPI_Type_vector(count, block, block + below(3), parts[0], &made); break;
        case 1: MPI_Type_indexed(count, lengths, places, parts[0], &made); break;
        case 2:
            MPI_Type_create_subarray(2, (int[]){count + 1, block + 1}, (int[]){count, block},
                                     (int[]){places[0] % 2, below(2)}, MPI_ORDER_C, parts[0], &made);
            break;
        default:
            MPI_Type_create_struct(2, (int[]){block, count},
                                   (MPI_Aint[]){0, block * extent_of(parts[0]) + below(5)}, parts, &made);
    }
    MPI_Aint lower, extent;
    MPI_Type_get_true_extent(made, &lower, &extent);
    MPI_Type_create_resized(made, 0, lower + extent + below(2) * below(9), &padded);
    MPI_Type_free(&parts[0]);
    MPI_Type_free(&parts[1]);
    MPI_Type_free(&made);
    return committed(padded);
}

/* One rank's access: `bytes` from byte `first` of its view. */
typedef struct {
    MPI_Datatype filetype;
    int displacement, first, bytes;
    int* offsets; /* In the file, of each of those bytes. */
} Part;

static void find_offsets(Part* part) {
    int size, span = COPIES * (int)extent_of(part->filetype), position = 0;
    MPI_Type_size(part->filetype, &size);
    char *ones = memset(scratch(COPIES * size), 1, COPIES * size), *marks = scratch(span);
    MPI_Unpack(ones, COPIES * size, &position, marks, COPIES, part->filetype, MPI_COMM_SELF);
    int* all = scratch(COPIES * size * sizeof(int));
    for (int offset = 0, found = 0; offset < span; offset++)
        if (marks[offset]) all[found++] = part->displacement + offset;
    part->first = below(2) * below(size);
    part->bytes = below(8) == 0 ? 0 : COPIES * size - part->first - below(2) * below(size);
    part->offsets = all + part->first;
}

/* The ranks' views take turns in the file, and do not overlap. Returns where they end. */
static int random_parts(Part* parts) {
    MPI_Datatype* tiles = scratch(world_size * sizeof *tiles);
    int period = 0, start = below(50), depth = below(4);
    for (int rank = 0; rank < world_size; rank++) {
        tiles[rank] = random_type(depth);
        parts[rank].displacement = start + period;
        period += (int)extent_of(tiles[rank]);
    }
    int repeats = depth < 2 ? 1 + below(20) : 1;
    for (int rank = 0; rank < world_size; rank++) {
        MPI_Datatype spaced;
        MPI_Type_create_resized(tiles[rank], 0, period, &spaced);
        MPI_Type_contiguous(repeats, spaced, &parts[rank].filetype);
        MPI_Type_commit(&parts[rank].filetype);
        MPI_Type_free(&spaced);
        MPI_Type_free(&tiles[rank]);
        find_offsets(&parts[rank]);
    }
    return start + COPIES * repeats * period;
}

static void set_random_hints(MPI_File file, int span) {
    static const char* const choices[] = {"automatic", "enable", "enable", "disable"};
    int numbers[7];
    for (int i = 0; i < 7; i++) numbers[i] = below(1 << 20);
    char text[400];
    snprintf(text, sizeof text,
             "cb_buffer_size=%d cb_nodes=%d ind_rd_buffer_size=%d ind_wr_buffer_size=%d romio_cb_write=%s "
             "romio_cb_read=%s romio_ds_read=%s",
             1 + span / (1 + numbers[0] % 12), 1 + numbers[1] % world_size, 1 + numbers[2] % 300,
             1 + numbers[3] % 300, choices[numbers[4] % 4], choices[numbers[5] % 4], choices[numbers[6] % 4]);
    MPI_Info info = info_of(text);
    OK(MPI_File_set_info(file, info));
    MPI_Info_free(&info);
}

/* In memory, its bytes are `step` apart. Returns how many were moved. */
static MPI_Count move(MPI_File file, int writing, const Part* part, char* data, int step) {
    MPI_Datatype type = every(MPI_BYTE, step);
    MPI_Status status;
    MPI_Request request = MPI_REQUEST_NULL;
    int at = part->first, count = part->bytes;
    switch (below(5)) {
        case 0:
            OK(writing ? MPI_File_write_at(file, at, data, count, type, &status)
                       : MPI_File_read_at(file, at, data, count, type, &status));
            break;
        case 1:
            OK(writing ? MPI_File_iwrite_at(file, at, data, count, type, &request)
                       : MPI_File_iread_at(file, at, data, count, type, &request));
            break;
        case 2:
            OK(writing ? MPI_File_iwrite_at_all(file, at, data, count, type, &request)
                       : MPI_File_iread_at_all(file, at, data, count, type, &request));
            break;
        default:
            OK(writing ? MPI_File_write_at_all(file, at, data, count, type, &status)
                       : MPI_File_read_at_all(file, at, data, count, type, &status));
    }
    MPI_Type_free(&type);
    if (request != MPI_REQUEST_NULL) OK(MPI_Wait(&request, &status));
    return count_of(&status, MPI_BYTE);
}

static char letter_at(int offset) { return (char)('a' + offset % 23); }

/* The file is cut short first, so that reads meet its end. */
static void check_reading(MPI_File file, const Part* part, const char* model, int size) {
    if (below(2)) size = below(size + 1);
    OK(MPI_File_set_size(file, size));
    int step = 1 + below(2), available = 0;
    char* data = scratch(part->bytes * step);
    while (available < part->bytes && part->offsets[available] < size) available++;
    CHECK_EQ(move(file, 0, part, data, step), available);
    for (int i = 0; i < part->bytes * step; i++)
        CHECK_EQ(data[i], i % step == 0 && i / step < available ? model[part->offsets[i / step]] : 0);

    MPI_Offset place = -1;
    if (available == 0 || available == part->bytes) return;
    OK(MPI_File_seek(file, 0, MPI_SEEK_END));
    OK(MPI_File_get_position(file, &place));
    CHECK_EQ(place, part->first + available);
    OK(MPI_File_get_byte_offset(file, place, &place));
    CHECK_EQ(place, part->offsets[available]);
}

static void one_round(MPI_File file) {
    Part *parts = scratch(world_size * sizeof *parts), *part = &parts[world_rank];
    int span = random_parts(parts), size = below(span);
    char* model = memset(scratch(span), '.', size);
    OK(MPI_File_set_size(file, 0));
    OK(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL));
    if (world_rank == 0) OK(MPI_File_write(file, model, size, MPI_BYTE, MPI_STATUS_IGNORE));
    for (const Part* each = parts; each < parts + world_size; each++) {
        for (int i = 0; i < each->bytes; i++) {
            model[each->offsets[i]] = letter_at(each->offsets[i]);
            if (each->offsets[i] >= size) size = each->offsets[i] + 1;
        }
    }
    OK(MPI_File_set_view(file, part->displacement, MPI_BYTE, part->filetype, "native", MPI_INFO_NULL));
    for (int rank = 0; rank < world_size; rank++) MPI_Type_free(&parts[rank].filetype);
    set_random_hints(file, span);
    OK(MPI_File_set_atomicity(file, below(8) == 0));

    int step = 1 + below(2);
    char* data = scratch(part->bytes * step);
    for (int i = 0; i < part->bytes; i++) data[i * step] = letter_at(part->offsets[i]);
    CHECK_EQ(move(file, 1, part, data, step), part->bytes);
    check_contents(model, size);
    check_reading(file, part, model, size);
}

static void run_rounds(const char* hints, int rounds) {
    MPI_File file = new_file(hints);
    for (int round = 0; round < rounds; round++) one_round(file);
    discard(&file);
}

TEST(random_views_match_the_model) { run_rounds("", ROUNDS); }
TEST(random_views_match_the_model_when_writes_are_sieved) { run_rounds("romio_ds_write=enable", ROUNDS / 2); }
SLOW_TEST(many_random_views_match_the_model, 2) { run_rounds("", 20 * ROUNDS); }
