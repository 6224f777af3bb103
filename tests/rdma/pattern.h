/* Contents that differ for every seed and at every offset. They go by words, since the guest is slow. */
#ifndef HAWSER_TESTS_PATTERN_H
#define HAWSER_TESTS_PATTERN_H

#include <stdint.h>
#include <string.h>

static inline uint64_t word_at(size_t offset, int seed) {
    return (seed + 1) * 0x9e3779b97f4a7c15 + offset * 0x2545f4914f6cdd1d;
}

static inline void fill(void* data, size_t bytes, int seed) {
    size_t done = 0;
    uint64_t word = word_at(done, seed);
    for (; done + sizeof word <= bytes; done += sizeof word, word = word_at(done, seed))
        memcpy((char*)data + done, &word, sizeof word);
    memcpy((char*)data + done, &word, bytes - done);
}

static inline int holds(const void* data, size_t bytes, int seed) {
    size_t done = 0;
    uint64_t word = word_at(done, seed);
    for (; done + sizeof word <= bytes; done += sizeof word, word = word_at(done, seed)) {
        uint64_t found = 0;
        memcpy(&found, (const char*)data + done, sizeof found);
        if (found != word) return 0;
    }
    return memcmp((const char*)data + done, &word, bytes - done) == 0;
}

#endif
