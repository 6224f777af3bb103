/* Memory of every kind, and checked patterns in it. This suite runs on a real driver as on the stand-in. */
#ifndef HAWSER_TESTS_MEMORIES_H
#define HAWSER_TESTS_MEMORIES_H

#include "../gpu.h"
#include "p2p/messages.h"

typedef enum { PAGEABLE, PINNED, DEVICE, MANAGED, POOLED, MAPPED, MEMORIES } Memory;

/* In the thread's context, which is first made that of a device for this rank. It is never freed. */
char* allocate(Memory memory, size_t bytes);
/* Between any two kinds, and over when it returns. */
void copy(void* to, const void* from, size_t bytes);

char* patterned(Memory memory, size_t bytes, int key);
void put_pattern(char* memory, size_t bytes, int key);
int has_pattern(const char* memory, size_t bytes, int key);
/* A copy in scratch memory. */
void* fetched(const void* memory, size_t bytes);

/* Sends `out` to the right, and checks that `in` gets the left neighbour's. */
void pass_pattern(char* out, char* in, int bytes, int key);

#endif
