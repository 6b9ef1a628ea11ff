// Doing something exactly once. A zeroed goro_once has not been used and needs no destructor. It
// may be freed when every call on it has returned.
#ifndef GORO_ONCE_H
#define GORO_ONCE_H

#include <goro/base.h>

GORO_BEGIN_DECLS

// Go's sync.Once. Its fields are the library's.
typedef struct goro_once {
    uint64_t done;
    uint64_t opaque[4];
} goro_once;

// The function under goro_once_do, which does the same.
GORO_API void goro_once_run(goro_once *once, void (*fn)(void *), void *arg);

// Calls fn(arg) if this is the first call on `once`. Other calls wait until fn has ended, and then
// see what it wrote. fn may wait, but deadlocks if it uses the same `once`. If fn panics it counts
// as done, and the panic goes to its caller alone.
static inline void goro_once_do(goro_once *once, void (*fn)(void *), void *arg) {
    if (__builtin_expect(!__atomic_load_n(&once->done, __ATOMIC_ACQUIRE), 0)) {
        goro_once_run(once, fn, arg);
    }
}

GORO_END_DECLS

#endif
