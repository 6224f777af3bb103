/* What the tests of files share. */
#ifndef HAWSER_TESTS_FILES_H
#define HAWSER_TESTS_FILES_H

#include "harness.h"

/* Files return their errors, so each call's result is checked. */
#define OK(call) CHECK_EQ(error_class(call), MPI_SUCCESS)
#define CHECK_FAILS(call, expected_class) CHECK_EQ(error_class(call), expected_class)

/* Collective. The name of a file that does not exist, in a new folder. */
const char* new_path(void);
/* Collective. Removes that file and its folder, and fails if anything else is there. */
void remove_path(void);

/* `hints` is "key=value key=value". */
MPI_Info info_of(const char* hints);
/* A new file on the world, for reading and writing. discard() closes and removes it. */
MPI_File new_file(const char* hints);
void discard(MPI_File* file);

/* Collective. Checks the whole of the last new_path(), without MPI. */
void check_contents(const void* expected, size_t bytes);

MPI_Datatype committed(MPI_Datatype type);
/* One `element` in every `period`. */
MPI_Datatype every(MPI_Datatype element, int period);
MPI_Count count_of(const MPI_Status* status, MPI_Datatype type);

#endif
