#include "sync/mutex.h"

#include <goro/goroutine.h>

static const int64_t STARVATION = GORO_MS;

// Its `ok` says that the mutex was handed over.
struct mutex_waiter {
    struct waiter waiter;
    int64_t since;
};

static bool is_starved(const struct mutex_waiter *waiter) {
    return goro__clock() - waiter->since > STARVATION;
}

bool goro__mutex_wait(struct machine **m, goro_ctx *ctx, struct mutex *mutex, const char *reason) {
    struct mutex_waiter local;
    int64_t since = 0;
    for (bool woken = false;; woken = true) {
        if (!mutex->starving && worth_spinning(*m)) {
            biased_unlock(*m, &mutex->guard);
            SPIN_WHILE(*m, peek(mutex->locked));
            biased_lock(*m, &mutex->guard);
        }
        if (woken) mutex->waking = false;
        if (mutex_try(mutex)) return true;

        struct mutex_waiter *self = wait_record((*m)->g, &local);
        if (!woken) since = goro__clock();
        self->since = since;
        waiter_prepare_for(&self->waiter, *m, ctx);
        if (woken) {
            mutex->starving = is_starved(self);
            list_prepend(&mutex->waiters, &self->waiter.link);
        } else {
            list_append(&mutex->waiters, &self->waiter.link);
        }
        biased_unlock(*m, &mutex->guard);
        if (!park_in_queue(m, ctx, reason, &mutex->guard, &mutex->waiters, &self->waiter)) {
            return false;
        }
        biased_lock(*m, &mutex->guard);
        if (self->waiter.ok) return true;
        if (mutex_try(mutex)) {
            mutex->waking = false;
            return true;
        }
    }
}

void goro__mutex_pass_on(struct mutex *mutex, struct list *woken) {
    struct waiter *next = wait_queue_claim(&mutex->waiters);
    if (next) list_append(woken, &next->link);
    if (next && mutex->starving) {
        next->ok = true;
        mutex->starving =
            mutex->waiters.first && is_starved(CONTAINER_OF(next, struct mutex_waiter, waiter));
    } else {
        mutex->locked = mutex->starving = false;
        mutex->waking = next != NULL;
    }
}

bool goro__mutex_lock_unwatched(goro_ctx *ctx, struct mutex *mutex, const char *reason) {
    struct machine *m = enter_guard(&mutex->guard);
    bool locked = mutex_acquire(&m, ctx, mutex, reason);
    leave_guard(m, &mutex->guard);
    return locked;
}

static NOINLINE bool lock_slowly(goro_ctx *ctx, struct mutex *mutex) {
    bool locked = goro__mutex_lock_unwatched(ctx, mutex, "sync.Mutex.Lock");
    if (locked) race_acquire(mutex);
    return locked;
}

static ALWAYS_INLINE bool lock(goro_ctx *ctx, struct mutex *mutex) {
    struct machine *m = races_are_watched() ? NULL : enter_biased(&mutex->guard);
    if (likely(m)) {
        bool locked = mutex_try(mutex);
        leave(m);
        if (likely(locked)) return true;
    }
    return lock_slowly(ctx, mutex);
}

void goro_mutex_lock(goro_mutex *mutex) {
    lock(NULL, mutex_of(mutex));
}

int goro_mutex_lock_ctx(goro_ctx *ctx, goro_mutex *mutex) {
    return !goro_ctx_err(ctx) && lock(ctx, mutex_of(mutex)) ? 0 : goro_ctx_err(ctx);
}

bool goro_mutex_trylock(goro_mutex *outside) {
    struct mutex *mutex = mutex_of(outside);
    struct machine *m = enter_guard(&mutex->guard);
    bool locked = mutex_try(mutex);
    leave_guard(m, &mutex->guard);
    if (locked) race_acquire(mutex);
    return locked;
}

void goro__mutex_unlock_unwatched(struct mutex *mutex) {
    struct machine *m = enter_guard(&mutex->guard);
    if (unlikely(!mutex->locked)) {
        leave_guard(m, &mutex->guard);
        goro_panic(UNLOCK_OF_UNLOCKED);
    }
    struct list woken = {0};
    mutex_release(mutex, &woken);
    bool handed_over = mutex->locked;
    leave_guard_and_ready(m, &mutex->guard, &woken);
    // The new holder is next on this P, and everybody else waits until it has run.
    if (handed_over && !on_plain_thread(m)) goro_yield();
}

static NOINLINE void unlock_slowly(struct mutex *mutex) {
    race_release(mutex);
    goro__mutex_unlock_unwatched(mutex);
}

void goro_mutex_unlock(goro_mutex *outside) {
    struct mutex *mutex = mutex_of(outside);
    struct machine *m = races_are_watched() ? NULL : enter_biased(&mutex->guard);
    if (likely(m)) {
        bool simple = mutex->locked && !mutex_owes_wake(mutex);
        if (likely(simple)) mutex->locked = false;
        leave(m);
        if (likely(simple)) return;
    }
    unlock_slowly(mutex);
}
