#define _GNU_SOURCE
#include "files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char folder[512], path[600];

const char* new_path(void) {
    const char* parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/hawser-io-XXXXXX", parent ? parent : "/tmp");
    if (world_rank == 0) CHECK(mkdtemp(folder) != NULL);
    MPI_Bcast(folder, sizeof folder, MPI_CHAR, 0, MPI_COMM_WORLD);
    snprintf(path, sizeof path, "%s/data", folder);
    return path;
}

void remove_path(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank != 0) return;
    CHECK(unlink(path) == 0 || errno == ENOENT);
    CHECK_EQ(rmdir(folder), 0);
}

MPI_Info info_of(const char* hints) {
    MPI_Info info;
    MPI_Info_create(&info);
    char key[64], value[64];
    for (int used = 0; sscanf(hints, " %63[^=]=%63s%n", key, value, &used) == 2; hints += used)
        MPI_Info_set(info, key, value);
    return info;
}

MPI_File new_file(const char* hints) {
    MPI_File file;
    MPI_Info info = info_of(hints);
    OK(MPI_File_open(MPI_COMM_WORLD, new_path(), MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                     info, &file));
    MPI_Info_free(&info);
    return file;
}

void discard(MPI_File* file) {
    OK(MPI_File_close(file));
    CHECK(*file == MPI_FILE_NULL);
    /* Another client of a network file system may remember the name for a while. */
    CHECK(world_rank != 0 || access(path, F_OK) != 0);
    remove_path();
}

void check_contents(const void* expected, size_t bytes) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == 0) {
        unsigned char* found = scratch(bytes + 1);
        FILE* stream = fopen(path, "rb");
        CHECK(stream != NULL);
        /* This is not MPI, so a client of GlusterFS must be told to forget what it has cached. */
        fdatasync(fileno(stream));
        posix_fadvise(fileno(stream), 0, 0, POSIX_FADV_DONTNEED);
        statx(fileno(stream), "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_SIZE, &(struct statx){0});
        CHECK_EQ(fread(found, 1, bytes + 1, stream), bytes);
        fclose(stream);
        size_t first_difference = 0;
        while (first_difference < bytes &&
               found[first_difference] == ((const unsigned char*)expected)[first_difference])
            first_difference++;
        CHECK_EQ(first_difference, bytes);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

MPI_Datatype committed(MPI_Datatype type) {
    MPI_Type_commit(&type);
    return type;
}

MPI_Datatype every(MPI_Datatype element, int period) {
    MPI_Aint lower, extent;
    MPI_Datatype type;
    MPI_Type_get_extent(element, &lower, &extent);
    MPI_Type_create_resized(element, 0, extent * period, &type);
    return committed(type);
}

MPI_Count count_of(const MPI_Status* status, MPI_Datatype type) {
    MPI_Count count = -1;
    MPI_Get_elements_c(status, type, &count);
    return count;
}
