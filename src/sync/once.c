#include "sync/claims.h"
#include "sync/mutex.h"

#include <goro/once.h>

static void unlock(struct mutex *mutex) {
    note_lock_released(mutex);
    if (!mutex_step_quickly(mutex, mutex_unlock_step)) goro__mutex_unlock_slowly(mutex);
}

static void finish(goro_once *once) {
    race_release(&once->done);
    // Release: pairs with the load in goro_once_do, and in is_done.
    __atomic_store_n(&once->done, true, __ATOMIC_RELEASE);
    unlock(mutex_of(&once->mutex));
}
GORO_FUNC(finish, goro_once *);

static bool is_done(goro_once *once) {
    bool done = __atomic_load_n(&once->done, __ATOMIC_ACQUIRE);
    if (done) race_acquire(&once->done);
    return done;
}

void goro_once_run(goro_once *once, void (*fn)(void *), void *arg) {
    if (is_done(once)) return;
    struct mutex *mutex = mutex_of(&once->mutex);
    if (!mutex_step_quickly(mutex, mutex_lock_step)) {
        note_lock_wanted(mutex);
        goro__mutex_lock_slowly(NULL, mutex, "sync.Once.Do");
    }
    note_lock_taken(mutex, CLAIM_WRITES);
    if (is_done(once)) {
        unlock(mutex);
        return;
    }
    goro_defer(finish(once));
    fn(arg);
}
