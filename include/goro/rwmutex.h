// A lock for many readers or one writer. A zeroed one is unlocked and needs no destructor. It may
// be freed as soon as its last user has unlocked it. Do not copy or move one that is held or waited
// for.
//
// Neither side starves. A writer that waits keeps new readers out. A reader that waits may be
// overtaken by one writer, or by as many as come in about a millisecond. A reader must not take a
// second read lock: a writer that arrives in between would wait for the first and block the second.
//
// As with a mutex, one goroutine may lock it and another unlock it.
#ifndef GORO_RWMUTEX_H
#define GORO_RWMUTEX_H

#include <goro/call.h>

GORO_BEGIN_DECLS

// Go's sync.RWMutex.
typedef struct goro_rwmutex {
    uint64_t opaque[12];
} goro_rwmutex;

// Waits until there is no reader and no other writer, and locks for writing.
GORO_API void goro_rwmutex_lock(goro_rwmutex *lock);

// Waits until no writer holds the lock or is waiting for its readers, and locks for reading.
GORO_API void goro_rwmutex_rlock(goro_rwmutex *lock);

// Like goro_rwmutex_lock and goro_rwmutex_rlock, but they give up when ctx is cancelled, or if it
// is already. They return 0 with the lock held, or else goro_ctx_err(ctx).
GORO_API int goro_rwmutex_lock_ctx(goro_ctx *ctx, goro_rwmutex *lock);
GORO_API int goro_rwmutex_rlock_ctx(goro_ctx *ctx, goro_rwmutex *lock);

// These lock if that needs no wait, and return whether they did.
GORO_API bool goro_rwmutex_trylock(goro_rwmutex *lock);
GORO_API bool goro_rwmutex_tryrlock(goro_rwmutex *lock);

// Ends a write lock. Panics if there is none.
GORO_API void goro_rwmutex_unlock(goro_rwmutex *lock);

// Ends one read lock. Panics if there is none.
GORO_API void goro_rwmutex_runlock(goro_rwmutex *lock);

GORO_END_DECLS

#include <goro/detail/rwmutex.h>

GORO_FUNC(goro_rwmutex_unlock, goro_rwmutex *);
GORO_FUNC(goro_rwmutex_runlock, goro_rwmutex *);

#endif
