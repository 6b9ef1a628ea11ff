// The condition variable. A waiter joins the queue before it releases the user's lock, and both
// happen inside the door, so whoever gets that lock next finds it in the queue.
#include "sync/reader_table.h"

#include <goro/cond.h>

struct cond {
    struct biased_lock guard;
    struct list waiters;
};

DEFINE_OPAQUE(cond_of, goro_cond, struct cond);

static struct machine *join(goro_ctx *ctx, struct cond *cond, struct waiter **self) {
    struct machine *m = enter_guard(&cond->guard);
    *self = wait_record(m->g, *self);
    waiter_prepare_for(*self, m, ctx);
    list_append(&cond->waiters, &(*self)->link);
    biased_unlock(m, &cond->guard);
    return m;
}

// Readies those whom the release of the user's lock has woken, parks, and leaves the door.
static int await_signal(struct machine *m, goro_ctx *ctx, struct cond *cond, struct waiter *self,
                        struct list *woken) {
    ready_claimed(m, woken);
    if (!park_in_queue(&m, ctx, "sync.Cond.Wait", &cond->guard, &cond->waiters, self)) {
        leave_guard(m, &cond->guard);
        return goro_ctx_err(ctx);
    }
    leave(m);
    race_acquire(cond);
    return 0;
}

int goro_cond_wait_ctx(goro_ctx *ctx, goro_cond *cond, goro_mutex *outside) {
    struct mutex *mutex = mutex_of(outside);
    // This is known without the guard if the caller has the mutex, and must come before the join.
    if (!peek(mutex->locked)) goro_panic(UNLOCK_OF_UNLOCKED);
    if (ctx && goro_ctx_err(ctx)) return goro_ctx_err(ctx);

    race_release(mutex);
    struct waiter local;
    struct waiter *self = &local;
    struct list woken = {0};
    struct machine *m = join(ctx, cond_of(cond), &self);
    biased_lock(m, &mutex->guard);
    if (mutex->locked) mutex_release(mutex, &woken);
    biased_unlock(m, &mutex->guard);
    int result = await_signal(m, ctx, cond_of(cond), self, &woken);
    goro_mutex_lock(outside);
    return result;
}

void goro_cond_wait(goro_cond *cond, goro_mutex *mutex) {
    goro_cond_wait_ctx(NULL, cond, mutex);
}

// Returns whether the lock is held for writing, and panics if it is not held at all.
static bool is_held_for_writing(struct rwmutex *lock) {
    struct machine *m = enter_guard(rwmutex_guard(lock));
    if (lock->readers == 0) goro__gather_readers(m, lock);
    bool writing = lock->writer == WRITER_HOLDS, reading = lock->readers > 0;
    leave_guard(m, rwmutex_guard(lock));
    if (!writing && !reading) goro_panic(UNLOCK_OF_UNLOCKED_RWMUTEX);
    return writing;
}

int goro_cond_wait_rwmutex(goro_ctx *ctx, goro_cond *cond, goro_rwmutex *outside) {
    struct rwmutex *lock = rwmutex_of(outside);
    bool writing = is_held_for_writing(lock);
    if (goro_ctx_err(ctx)) return goro_ctx_err(ctx);

    race_release(writing ? writes_edge(lock) : reads_edge(lock));
    struct waiter local;
    struct waiter *self = &local;
    struct list woken = {0};
    struct machine *m = join(ctx, cond_of(cond), &self);
    biased_lock(m, rwmutex_guard(lock));
    if (lock->writer == WRITER_HOLDS) {
        goro__rwmutex_release_write(lock, &woken);
    } else {
        goro__rwmutex_release_read(m, lock, &woken);
    }
    biased_unlock(m, rwmutex_guard(lock));
    int result = await_signal(m, ctx, cond_of(cond), self, &woken);
    (writing ? goro_rwmutex_lock : goro_rwmutex_rlock)(outside);
    return result;
}

static void wake(struct cond *cond, bool all) {
    race_release(cond);
    struct machine *m = enter_guard(&cond->guard);
    struct list woken = {0};
    for (struct waiter *waiter; (waiter = wait_queue_claim(&cond->waiters));) {
        list_append(&woken, &waiter->link);
        if (!all) break;
    }
    leave_guard_and_ready(m, &cond->guard, &woken);
}

void goro_cond_signal(goro_cond *cond) {
    if (peek(cond_of(cond)->waiters.first)) wake(cond_of(cond), false);
}

void goro_cond_broadcast(goro_cond *cond) {
    if (peek(cond_of(cond)->waiters.first)) wake(cond_of(cond), true);
}
