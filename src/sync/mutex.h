// The mutex, for the primitives that are built on it.
//
// Normally an unlock frees the mutex and wakes one waiter, which competes with newcomers and
// usually loses, because they are already running. If it loses after more than a millisecond of
// waiting, the mutex is starving: it stays locked, and each unlock hands it to the first waiter.
// That ends with the last waiter, or with one that has not waited so long.
//
// While the mutex is unlocked and has waiters, `waking` is set.
#ifndef GORO_SYNC_MUTEX_H
#define GORO_SYNC_MUTEX_H

#include "sync/guard.h"

#include <goro/mutex.h>

struct mutex {
    struct biased_lock guard;
    bool locked;
    // A woken waiter has yet to compete. If wrongly set, the others wait for ever. If missing,
    // every unlock wakes one more.
    bool waking;
    // Never set with `waking`. If wrongly set, one waiter gets the mutex early.
    bool starving;
    struct list waiters;
};

DEFINE_OPAQUE(mutex_of, goro_mutex, struct mutex);

#define UNLOCK_OF_UNLOCKED "sync: unlock of unlocked mutex"

// The public calls, but with no edge of the memory model.
bool goro__mutex_lock_unwatched(goro_ctx *ctx, struct mutex *mutex, const char *reason);
void goro__mutex_unlock_unwatched(struct mutex *mutex);

// The rest are called with the guard held, and return with it held.

// Locks a mutex that is locked now. Returns false if ctx is cancelled first.
bool goro__mutex_wait(struct machine **m, goro_ctx *ctx, struct mutex *mutex, const char *reason);

static inline bool mutex_try(struct mutex *mutex) {
    if (mutex->locked) return false;
    mutex->locked = true;
    return true;
}

static inline bool mutex_acquire(struct machine **m, goro_ctx *ctx, struct mutex *mutex,
                                 const char *reason) {
    return mutex_try(mutex) || goro__mutex_wait(m, ctx, mutex, reason);
}

// Unlocks a mutex that is locked and has waiters, none of them waking.
void goro__mutex_pass_on(struct mutex *mutex, struct list *woken);

static inline bool mutex_owes_wake(const struct mutex *mutex) {
    return mutex->waiters.first && !mutex->waking;
}

// Unlocks a mutex that is locked. A waiter that the caller must ready is added to `woken`.
static inline void mutex_release(struct mutex *mutex, struct list *woken) {
    if (mutex_owes_wake(mutex)) {
        goro__mutex_pass_on(mutex, woken);
    } else {
        mutex->locked = false;
    }
}

#endif
