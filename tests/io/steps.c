/* Usage: steps FILE [sync]. Writes an interleaved array. Each rank prints the first step that fails.
 * STRIPES=N asks for N stripes of 100,000 bytes. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { EACH = 100000 };

static int failed(const char* step, int code) {
    static const struct {
        int number;
        const char* name;
    } classes[] = {
        {MPI_ERR_NO_SPACE, "NO_SPACE"},   {MPI_ERR_QUOTA, "QUOTA"},   {MPI_ERR_IO, "IO"},
        {MPI_ERR_READ_ONLY, "READ_ONLY"}, {MPI_ERR_ACCESS, "ACCESS"}, {MPI_ERR_NO_SUCH_FILE, "NO_SUCH_FILE"}};
    if (code == MPI_SUCCESS) return 0;
    const char* name = "other";
    MPI_Error_class(code, &code);
    for (size_t i = 0; i < sizeof classes / sizeof *classes; i++)
        if (classes[i].number == code) name = classes[i].name;
    printf("%s %s\n", step, name);
    return 1;
}

int main(int argc, char** argv) {
    static int written[EACH], found[EACH];
    int rank, ranks, wrong = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int i = 0; i < EACH; i++) written[i] = i * ranks + rank;
    MPI_Datatype mine;
    MPI_Type_create_resized(MPI_INT, 0, 4 * (MPI_Aint)ranks, &mine);
    MPI_Type_commit(&mine);
    MPI_Info info;
    MPI_Info_create(&info);
    const char* stripes = getenv("STRIPES");
    if (stripes) {
        MPI_Info_set(info, "striping_factor", stripes);
        MPI_Info_set(info, "striping_unit", "100000");
    } else {
        MPI_Info_set(info, "cb_buffer_size", "65536");
    }

    MPI_File file;
    if (!failed("open",
                MPI_File_open(MPI_COMM_WORLD, argv[1], MPI_MODE_CREATE | MPI_MODE_RDWR, info, &file)) &&
        !failed("view",
                MPI_File_set_view(file, 4 * (MPI_Offset)rank, MPI_INT, mine, "native", MPI_INFO_NULL)) &&
        !failed("write", MPI_File_write_all(file, written, EACH, MPI_INT, MPI_STATUS_IGNORE)) &&
        !(argc > 2 && failed("sync", MPI_File_sync(file))) &&
        !failed("read", MPI_File_read_at_all(file, 0, found, EACH, MPI_INT, MPI_STATUS_IGNORE)) &&
        !failed("close", MPI_File_close(&file))) {
        for (int i = 0; i < EACH; i++) wrong += found[i] != written[i];
        puts(wrong ? "damaged" : "intact");
    }
    MPI_Info_free(&info);
    MPI_Type_free(&mine);
    return MPI_Finalize();
}
