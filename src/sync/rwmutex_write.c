// The writers' side of the reader-writer lock. See rwmutex.h.
#include "sync/reader_table.h"

void goro__rwmutex_release_write(struct rwmutex *lock, struct list *woken) {
    lock->writer = WRITER_ABSENT;
    for (struct waiter *reader; (reader = wait_queue_claim(&lock->waiters));) {
        lock->readers++;
        list_append(woken, &reader->link);
    }
    mutex_release(&lock->writers, woken);
}

// These two are called with the guard and the writers' mutex held, and return with both.

static void announce(struct machine *m, struct rwmutex *lock) {
    lock->writer = WRITER_ANNOUNCED;
    lock->quiet_reads = 0;
    if (load_relaxed(&lock->open_lanes)) goro__gather_readers(m, lock);
}

static bool wait_for_readers(struct machine **m, goro_ctx *ctx, struct rwmutex *lock) {
    struct biased_lock *guard = rwmutex_guard(lock);
    if (worth_spinning(*m)) {
        biased_unlock(*m, guard);
        SPIN_WHILE(*m, peek(lock->readers));
        biased_lock(*m, guard);
        if (lock->readers == 0) return true;
    }
    struct waiter local;
    struct waiter *self = wait_record((*m)->g, &local);
    waiter_prepare_for(self, *m, ctx);
    list_prepend(&lock->waiters, &self->link);
    lock->writer = WRITER_PARKED;
    biased_unlock(*m, guard);
    if (!park_in_queue(m, ctx, "sync.RWMutex.Lock", guard, &lock->waiters, self)) return false;
    biased_lock(*m, guard);
    return true;
}

static ALWAYS_INLINE bool write_lock(goro_ctx *ctx, struct rwmutex *lock, bool may_wait) {
    struct machine *m = enter_guard(rwmutex_guard(lock));
    struct list woken = {0};
    bool locked = may_wait ? mutex_acquire(&m, ctx, &lock->writers, "sync.RWMutex.Lock")
                           : lock->readers == 0 && mutex_try(&lock->writers);
    if (locked) {
        announce(m, lock);
        locked = lock->readers == 0 || (may_wait && wait_for_readers(&m, ctx, lock));
        if (locked) {
            lock->writer = WRITER_HOLDS;
        } else {
            goro__rwmutex_release_write(lock, &woken);
        }
    }
    leave_guard_and_ready(m, rwmutex_guard(lock), &woken);
    if (locked) {
        race_acquire(writes_edge(lock));
        race_acquire(reads_edge(lock));
    }
    return locked;
}

void goro_rwmutex_lock(goro_rwmutex *lock) {
    write_lock(NULL, rwmutex_of(lock), true);
}

int goro_rwmutex_lock_ctx(goro_ctx *ctx, goro_rwmutex *lock) {
    return !goro_ctx_err(ctx) && write_lock(ctx, rwmutex_of(lock), true) ? 0 : goro_ctx_err(ctx);
}

bool goro_rwmutex_trylock(goro_rwmutex *lock) {
    return write_lock(NULL, rwmutex_of(lock), false);
}

void goro_rwmutex_unlock(goro_rwmutex *outside) {
    struct rwmutex *lock = rwmutex_of(outside);
    race_release(writes_edge(lock));
    struct machine *m = enter_guard(rwmutex_guard(lock));
    struct list woken = {0};
    bool was_locked = lock->writer == WRITER_HOLDS;
    if (was_locked) goro__rwmutex_release_write(lock, &woken);
    leave_guard_and_ready(m, rwmutex_guard(lock), &woken);
    if (!was_locked) goro_panic(UNLOCK_OF_UNLOCKED_RWMUTEX);
}
