/* Messages whose every byte can be checked, and neighbours to swap them with. */
#ifndef HAWSER_TESTS_MESSAGES_H
#define HAWSER_TESTS_MESSAGES_H

#include "harness.h"

#define WORLD MPI_COMM_WORLD

static inline int right(void) { return (world_rank + 1) % world_size; }
static inline int left(void) { return (world_rank + world_size - 1) % world_size; }

static inline unsigned char byte_of(size_t index, int key) {
    return (unsigned char)(index + (index >> 8) * 7 + (index >> 16) * 13 + (size_t)key * 31 + 1);
}

static inline unsigned char* fill(unsigned char* data, size_t bytes, int key) {
    for (size_t i = 0; i < bytes; i++) data[i] = byte_of(i, key);
    return data;
}

static inline unsigned char* message(size_t bytes, int key) { return fill(scratch(bytes), bytes, key); }

static inline int intact(const unsigned char* data, size_t bytes, int key) {
    for (size_t i = 0; i < bytes; i++)
        if (data[i] != byte_of(i, key)) return 0;
    return 1;
}

static inline int bytes_in(const MPI_Status* status) {
    int count = -1;
    MPI_Get_count(status, MPI_BYTE, &count);
    return count;
}

/* Both sides of each change of protocol. */
static const int sizes[] = {0, 1, 7, 40, 41, 256, 257, 512, 513, 4096, 4097, 32768, 32769, 300001, 2500000};
enum { SIZES = sizeof sizes / sizeof *sizes, LARGE = 300001 };

#endif
