// Strings without libc.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// What follows `prefix` in `text`, or NULL if it does not start so.
static inline const char* after(const char* text, const char* prefix) {
    while (*prefix)
        if (*text++ != *prefix++) return NULL;
    return text;
}

static inline bool same(const char* text, const char* other) {
    const char* rest = after(text, other);
    return rest && !*rest;
}

static inline const char* base_name(const char* path) {
    const char* base = path;
    for (; *path; ++path)
        if (*path == '/') base = path + 1;
    return base;
}

// Writes as much as fits before `end`, and returns where it stopped.
static inline char* append(char* place, const char* end, const char* text) {
    while (*text && place < end) *place++ = *text++;
    return place;
}
