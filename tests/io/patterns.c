/* Usage: patterns FOLDER. Writes files that must be the same whichever MPI runs it. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { ROWS = 61, COLUMNS = 47 };

static int rank, ranks, numbers[ROWS * COLUMNS];

static MPI_File create(const char* name, MPI_Offset start, MPI_Datatype filetype,
                       const char* representation) {
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    MPI_File_set_view(file, start, MPI_INT, filetype, representation, MPI_INFO_NULL);
    return file;
}

static void write_array(const char* name, int distribution, int order, int collective) {
    int grid[2] = {0, 0}, size;
    MPI_Datatype mine;
    MPI_Dims_create(ranks, 2, grid);
    MPI_Type_create_darray(ranks, rank, 2, (int[]){ROWS, COLUMNS}, (int[]){distribution, distribution},
                           (int[]){MPI_DISTRIBUTE_DFLT_DARG, MPI_DISTRIBUTE_DFLT_DARG}, grid, order, MPI_INT,
                           &mine);
    MPI_Type_commit(&mine);
    MPI_Type_size(mine, &size);
    MPI_File file = create(name, 12, mine, "native");
    (collective ? MPI_File_write_all : MPI_File_write)(file, numbers, size / 4, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    MPI_Type_free(&mine);
}

/* The file is filled first: in bytes that were never written, other MPIs leave whatever was in memory. */
static void write_with_gaps(const char* name, const char* representation) {
    if (rank == 0) {
        FILE* stream = fopen(name, "w");
        for (int i = 0; i < 1024 * ranks; i++) fputc('a' + i % 26, stream);
        fclose(stream);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Datatype mine;
    MPI_Type_vector(40, 3, 4 * ranks, MPI_INT, &mine);
    MPI_Type_commit(&mine);
    MPI_File file = create(name, 16 * (MPI_Offset)rank, mine, representation);
    MPI_File_write_at_all(file, 2, numbers, 100, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    MPI_Type_free(&mine);
}

static void write_in_order(void) {
    MPI_File file = create("ordered", 0, MPI_INT, "native");
    MPI_File_write_ordered(file, numbers, rank + 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_write_ordered(file, numbers, 5, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc != 2 || chdir(argv[1]) != 0) MPI_Abort(MPI_COMM_WORLD, 2);
    for (int i = 0; i < ROWS * COLUMNS; i++) numbers[i] = 0x01000000 * (rank + 1) + i;
    write_array("blocks", MPI_DISTRIBUTE_BLOCK, MPI_ORDER_C, 1);
    write_array("cycles", MPI_DISTRIBUTE_CYCLIC, MPI_ORDER_FORTRAN, 1);
    write_array("independent", MPI_DISTRIBUTE_BLOCK, MPI_ORDER_FORTRAN, 0);
    write_with_gaps("gaps", "native");
    write_with_gaps("external32", "external32");
    write_in_order();
    return MPI_Finalize();
}
