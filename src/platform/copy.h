// Copying values whose size is known only at run time, and is usually small.
#ifndef GORO_PLATFORM_COPY_H
#define GORO_PLATFORM_COPY_H

#include "platform/compiler.h"

#include <string.h>

enum { SMALL_VALUE_MAX = 64 };

typedef void copier(void *to, const void *from, size_t size);

static inline bool is_small_value(size_t size) {
    return likely(size == 8) || size == 4 || size == 1 ||
           (size % 8 == 0 && size <= SMALL_VALUE_MAX);
}

// With link-time optimisation gcc knows how large the user's variable is but not that `size`
// agrees, and would warn of the branches for larger sizes.
#define FORGET_ORIGIN(pointer) __asm__("" : "+r"(pointer))

// `size` is a multiple of 8, up to the constant `most`. A wider load would stall on the narrow
// stores that have just built the value.
static ALWAYS_INLINE void copy_words(void *to, const void *from, size_t size, size_t most) {
    FORGET_ORIGIN(from);
#pragma GCC unroll 10
    for (size_t done = 0; done < most; done += 8) {
        if (done >= size) break;
        memcpy((char *)to + done, (const char *)from + done, 8);
        __asm__("" : "+r"(size)); // keeps the loop from becoming a call
    }
}

// It calls nothing, so its caller may need no stack frame.
static ALWAYS_INLINE void copy_small_value(void *to, const void *from, size_t size) {
    FORGET_ORIGIN(to);
    FORGET_ORIGIN(from);
    if (likely(size == 8)) {
        memcpy(to, from, 8);
    } else if (size == 4) {
        memcpy(to, from, 4);
    } else if (size == 1) {
        memcpy(to, from, 1);
    } else {
        copy_words(to, from, size, SMALL_VALUE_MAX);
    }
}

static ALWAYS_INLINE void copy_value(void *to, const void *from, size_t size) {
    if (is_small_value(size)) {
        copy_small_value(to, from, size);
    } else {
        memcpy(to, from, size);
    }
}

#endif
