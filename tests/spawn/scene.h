/* A program of scenes runs the one that its first argument names, as parent or as child. */
#ifndef HAWSER_TESTS_SCENE_H
#define HAWSER_TESTS_SCENE_H

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                    \
    do {                                                                    \
        if (!(condition)) {                                                 \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
            MPI_Abort(MPI_COMM_WORLD, 1);                                   \
            exit(1);                                                        \
        }                                                                   \
    } while (0)

struct scene {
    const char* name;
    void (*play)(void);
};

static char** words;
static int world_rank, world_size;
static MPI_Comm parent;

static inline int class_of(int code) {
    int found;
    MPI_Error_class(code, &found);
    return found;
}

static inline int says(int code, const char* part) {
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    if (!strstr(text, part)) fprintf(stderr, "the error says: %s\n", text);
    return strstr(text, part) != NULL;
}

static inline void return_errors(void) {
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}

static inline MPI_Info info_of(const char* key, const char* value) {
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}

/* Every member sends to every other, small and large, and collectives run often enough to change method. */
static inline void exercise(MPI_Comm all) {
    enum { large = 100000 };
    int rank, size;
    MPI_Comm_rank(all, &rank);
    MPI_Comm_size(all, &size);
    int* sent = calloc((size_t)2 * large, sizeof *sent);
    CHECK(sent);
    int* got = sent + large;
    for (int step = 1; step < size; step++) {
        int from = (rank + size - step) % size;
        sent[0] = sent[large - 1] = rank;
        MPI_Sendrecv(sent, large, MPI_INT, (rank + step) % size, 0, got, large, MPI_INT, from, 0, all,
                     MPI_STATUS_IGNORE);
        CHECK(got[0] == from && got[large - 1] == from);
    }
    for (int round = 0; round < 20; round++) {
        int sum = rank + round;
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, all);
        CHECK(sum == size * (size - 1) / 2 + size * round);
    }
    free(sent);
}

/* Checks the other side's size, and exercises both sides as one. */
static inline void exercise_both(MPI_Comm inter, int their_size) {
    int size;
    MPI_Comm all;
    MPI_Comm_remote_size(inter, &size);
    CHECK(size == their_size);
    MPI_Intercomm_merge(inter, 0, &all);
    exercise(all);
    MPI_Comm_free(&all);
}

static inline int play(int count, char** given, const struct scene* scenes) {
    int level;
    words = given;
    MPI_Init_thread(NULL, NULL, getenv("THREADS") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    MPI_Comm_get_parent(&parent);
    int speaks = parent == MPI_COMM_NULL && world_rank == 0;
    CHECK(count > 1);
    while (scenes->name && strcmp(scenes->name, given[1]) != 0) scenes++;
    CHECK(scenes->name);
    scenes->play();
    MPI_Finalize();
    if (speaks) puts("ok");
    return 0;
}

#endif
