#include "sync/mutex.h"

#include <goro/once.h>

static void finish(goro_once *once) {
    race_release(&once->done);
    // Release: pairs with the load in goro_once_do, and in is_done.
    __atomic_store_n(&once->done, true, __ATOMIC_RELEASE);
    goro__mutex_unlock_unwatched(mutex_of(&once->mutex));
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
    goro__mutex_lock_unwatched(NULL, mutex, "sync.Once.Do");
    if (is_done(once)) {
        goro__mutex_unlock_unwatched(mutex);
        return;
    }
    goro_defer(finish(once));
    fn(arg);
}
