// The readers' side of the reader-writer lock. See rwmutex.h.
#include "sync/reader_table.h"

// An open lane costs the next writer a cache miss or more, so a few reads must promise to repay it.
enum { READS_BEFORE_LANES = CHECKED ? 2 : 16 };

typedef bool slot_step(struct reader_slot *slot, struct rwmutex *lock, unsigned lane);

// Tries to count in the caller's lane, if that needs no call.
static ALWAYS_INLINE bool step_quickly(struct rwmutex *lock, slot_step *step) {
    struct machine *m = enter_without_call();
    if (unlikely(!m)) return false;
    // A plain thread's token gives the wrong lane, but then no slot is biased to it.
    unsigned lane = m->token % READER_LANES;
    struct reader_slot *slot = reader_slot_of(lock, lane);
    bool counted = likely(biased_to(m, &slot->guard)) && step(slot, lock, lane);
    leave(m);
    return counted;
}

static ALWAYS_INLINE bool step_in_lane(struct machine *m, struct rwmutex *lock, slot_step *step) {
    unsigned lane = lane_of(m, READER_LANES);
    if (!lane_is_open(lock, lane)) return false;
    struct reader_slot *slot = reader_slot_of(lock, lane);
    biased_lock(m, &slot->guard);
    bool counted = step(slot, lock, lane);
    biased_unlock(m, &slot->guard);
    return counted;
}

// With the guard held.
static bool try_read(struct machine *m, struct rwmutex *lock) {
    if (lock->writer != WRITER_ABSENT) return false;
    lock->readers++;
    if (lock->quiet_reads < READS_BEFORE_LANES) {
        lock->quiet_reads++;
    } else {
        goro__open_lane(m, lock);
    }
    return true;
}

static NOINLINE bool read_slowly(goro_ctx *ctx, struct rwmutex *lock, bool may_wait) {
    struct biased_lock *guard = rwmutex_guard(lock);
    struct machine *m = enter();
    bool locked = step_in_lane(m, lock, reader_slot_add);
    if (!locked) {
        if (may_wait && peek(lock->writer) != WRITER_ABSENT && worth_spinning(m)) {
            SPIN_WHILE(m, peek(lock->writer) != WRITER_ABSENT);
        }
        biased_lock(m, guard);
        locked = try_read(m, lock);
        struct waiter self;
        if (!locked && may_wait &&
            join_queue_and_park(&m, ctx, "sync.RWMutex.RLock", guard, &lock->waiters,
                                wait_record(m->g, &self))) {
            locked = true; // the writer has counted it
        } else {
            biased_unlock(m, guard);
        }
    }
    leave(m);
    if (locked) race_acquire(writes_edge(lock));
    return locked;
}

static ALWAYS_INLINE bool read_lock(goro_ctx *ctx, struct rwmutex *lock, bool may_wait) {
    if (!races_are_watched() && likely(step_quickly(lock, reader_slot_add))) return true;
    return read_slowly(ctx, lock, may_wait);
}

void goro_rwmutex_rlock(goro_rwmutex *lock) {
    read_lock(NULL, rwmutex_of(lock), true);
}

int goro_rwmutex_rlock_ctx(goro_ctx *ctx, goro_rwmutex *lock) {
    return !goro_ctx_err(ctx) && read_lock(ctx, rwmutex_of(lock), true) ? 0 : goro_ctx_err(ctx);
}

bool goro_rwmutex_tryrlock(goro_rwmutex *lock) {
    return read_lock(NULL, rwmutex_of(lock), false);
}

bool goro__rwmutex_release_read(struct machine *m, struct rwmutex *lock, struct list *woken) {
    // The caller's count is in another lane, or another reader has taken it from `readers`.
    if (lock->readers == 0) goro__gather_readers(m, lock);
    if (lock->readers == 0) return false;
    if (--lock->readers == 0 && lock->writer == WRITER_PARKED) {
        struct waiter *writer = waiter_of(lock->waiters.first);
        if (waiter_claim(writer)) {
            wait_queue_withdraw(&lock->waiters, writer);
            lock->writer = WRITER_HOLDS;
            list_append(woken, &writer->link);
        }
    }
    return true;
}

static NOINLINE void read_unlock_slowly(struct rwmutex *lock) {
    race_release(reads_edge(lock));
    struct machine *m = enter();
    if (step_in_lane(m, lock, reader_slot_remove)) {
        leave(m);
        return;
    }
    struct list woken = {0};
    biased_lock(m, rwmutex_guard(lock));
    bool was_locked = goro__rwmutex_release_read(m, lock, &woken);
    leave_guard_and_ready(m, rwmutex_guard(lock), &woken);
    if (!was_locked) goro_panic("sync: RUnlock of unlocked RWMutex");
}

void goro_rwmutex_runlock(goro_rwmutex *outside) {
    struct rwmutex *lock = rwmutex_of(outside);
    if (races_are_watched() || unlikely(!step_quickly(lock, reader_slot_remove))) {
        read_unlock_slowly(lock);
    }
}
