// The writers' side of the reader-writer lock. See rwmutex.h.
#include "sched/hooks/simulation.h"
#include "sync/claims.h"
#include "sync/reader_table.h"

// The word's uses count the reads since the last write.
static inline bool write_step(uint64_t *bits, const void *none) {
    (void)none;
    if (*bits & (WORD_SEIZED | WORD_LOCKED | WORD_COUNT)) return false;
    *bits = (*bits & ~(uint64_t)WORD_USES) | WORD_LOCKED;
    return true;
}

// These four are called with the word seized and the mutex held.

static void close_lanes(struct rwmutex *lock) {
    struct lock_word *word = rwmutex_word(lock);
    if (word_read(word) & RWMUTEX_CREDITS) {
        add_unshared(&word->bits, -(uint64_t)RWMUTEX_CREDIT);
        lock->lanes_to_reopen |= load_relaxed(&lock->open_lanes);
    } else {
        lock->lanes_to_reopen = 0;
    }
    word_change(word, WORD_USES, 0);
    goro__gather_readers(lock);
}

static void release(struct rwmutex *lock, struct list *woken) {
    take_blame(&lock->waiters);
    for (struct waiter *reader; (reader = wait_queue_claim(&lock->waiters));) {
        add_unshared(&rwmutex_word(lock)->bits, WORD_ONE);
        list_append(woken, &reader->link);
    }
    goro__mutex_release(&lock->writers, woken);
}

static bool has_readers(struct rwmutex *lock) {
    return word_read(rwmutex_word(lock)) >= WORD_ONE;
}

static bool wait_for_readers(struct machine **m, goro_ctx *ctx, struct rwmutex *lock) {
    struct lock_word *word = rwmutex_word(lock);
    if (worth_spinning(*m, &lock->waiters)) {
        word_let_go(*m, word);
        rwmutex_watch(*m, lock, WORD_COUNT);
        word_seize(*m, word);
        if (!has_readers(lock)) return true;
    }
    struct waiter local;
    struct waiter *self = wait_record((*m)->g, &local);
    waiter_prepare_for(self, *m, ctx);
    list_prepend(&lock->waiters, &self->link);
    word_change(word, 0, RWMUTEX_WRITER_PARKED);
    word_let_go(*m, word);
    bool claimed = park_for(m, ctx, "sync.RWMutex.Lock", self);
    word_seize(*m, word);
    wait_queue_withdraw(&lock->waiters, self);
    word_change(word, RWMUTEX_WRITER_PARKED, 0);
    return claimed;
}

static bool write_inside(struct machine **m, goro_ctx *ctx, struct rwmutex *lock, bool may_wait) {
    struct lock_word *word = rwmutex_word(lock);
    if (may_wait && !load_relaxed(&lock->open_lanes) && !is_mostly_read(word_read(word)) &&
        goro__mutex_spin(*m, &lock->writers, &lock->writers.waiters, write_step,
                         WORD_LOCKED | WORD_COUNT)) {
        return true;
    }

    struct list woken = {0};
    word_seize(*m, word);
    bool locked = may_wait ? goro__mutex_acquire(m, ctx, &lock->writers, "sync.RWMutex.Lock")
                           : mutex_try(&lock->writers);
    if (locked) {
        close_lanes(lock);
        locked = !has_readers(lock) || (may_wait && wait_for_readers(m, ctx, lock));
        if (locked) {
            rwmutex_settle(*m, lock);
        } else {
            release(lock, &woken);
        }
    }
    word_let_go(*m, word);
    ready_claimed(*m, &woken);
    return locked;
}

static NOINLINE bool write_slowly(goro_ctx *ctx, struct rwmutex *lock, bool may_wait) {
    note_lock_wanted(lock);
    if (!locks_are_watched() || !mutex_step_quickly(&lock->writers, write_step)) {
        struct machine *m = enter();
        bool locked = write_inside(&m, ctx, lock, may_wait);
        leave(m);
        if (!locked) {
            note_lock_taken(lock, CLAIM_NONE);
            return false;
        }
    }
    note_lock_taken(lock, CLAIM_WRITES);
    race_acquire(writes_edge(lock));
    race_acquire(reads_edge(lock));
    return true;
}

static ALWAYS_INLINE bool write_lock(goro_ctx *ctx, struct rwmutex *lock, bool may_wait) {
    return (!locks_are_watched() && mutex_step_quickly(&lock->writers, write_step)) ||
           write_slowly(ctx, lock, may_wait);
}

void goro_rwmutex_lock(goro_rwmutex *lock) {
    write_lock(NULL, rwmutex_of(lock), true);
}

int goro_rwmutex_lock_ctx(goro_ctx *ctx, goro_rwmutex *lock) {
    return !goro_ctx_err(ctx) && write_lock(ctx, rwmutex_of(lock), true) ? 0 : goro_ctx_err(ctx);
}

bool goro_rwmutex_trylock(goro_rwmutex *lock) {
    simulation_point();
    return write_lock(NULL, rwmutex_of(lock), false);
}

bool goro__rwmutex_unlock_inside(struct machine *m, struct rwmutex *lock, struct list *woken) {
    struct lock_word *word = rwmutex_word(lock);
    if (word_step_if_open(word, word_read(word), mutex_unlock_step, NULL)) return true;
    word_seize(m, word);
    bool was_locked = is_write_locked(word_read(word));
    if (was_locked) release(lock, woken);
    word_let_go(m, word);
    return was_locked;
}

static NOINLINE void write_unlock_slowly(struct rwmutex *lock) {
    note_lock_released(lock);
    race_release(writes_edge(lock));
    struct list woken = {0};
    struct machine *m = enter();
    bool was_locked = goro__rwmutex_unlock_inside(m, lock, &woken);
    ready_claimed(m, &woken);
    leave(m);
    if (!was_locked) goro_panic(UNLOCK_OF_UNLOCKED_RWMUTEX);
}

void goro_rwmutex_unlock(goro_rwmutex *outside) {
    struct rwmutex *lock = rwmutex_of(outside);
    if (locks_are_watched() || !mutex_step_quickly(&lock->writers, mutex_unlock_step)) {
        write_unlock_slowly(lock);
    }
}
