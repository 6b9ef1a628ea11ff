// Writing the array form of Chrome's trace event format, which viewers open even if its end is
// missing. Everything is a slice; an arrow joins two slices that have the same "bind_id".
#ifndef GORO_DIAG_TRACE_JSON_H
#define GORO_DIAG_TRACE_JSON_H

#include "platform/compiler.h"

struct json {
    int file;
    int error; // the first; nothing is written after it
    uint64_t process;
    size_t used;
    char buffer[64 << 10];
};

struct slice {
    size_t track;
    const char *category;
    const char *name; // printable, and of 200 bytes at most
    int64_t start, length;
    uint64_t arrow_in, arrow_out; // at most one is not 0
    struct slice_argument {
        const char *key;  // NULL if unused
        const char *text; // NULL for a number
        uint64_t number;
    } arguments[2];
};

void goro__json_begin(struct json *json, int file);
void goro__json_track(struct json *json, size_t track, const char *name);
void goro__json_slice(struct json *json, const struct slice *slice);
void goro__json_flush(struct json *json);

// Returns 0 or the first error.
int goro__json_end(struct json *json);

#endif
