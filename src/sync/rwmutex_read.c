// The readers' side of the reader-writer lock. See rwmutex.h.
#include "sched/hooks/simulation.h"
#include "sync/claims.h"
#include "sync/reader_table.h"

static inline bool read_step(uint64_t *bits, const void *none) {
    (void)none;
    if (*bits & (WORD_SEIZED | WORD_LOCKED | WORD_RIPE)) return false;
    *bits += WORD_ONE + WORD_USE;
    return true;
}

static inline bool read_unlock_step(uint64_t *bits, const void *none) {
    (void)none;
    if (*bits & WORD_SEIZED || *bits < WORD_ONE) return false;
    *bits -= WORD_ONE;
    return true;
}

static ALWAYS_INLINE bool count_quickly(struct rwmutex *lock, word_step *step, int delta) {
    if (simulating()) return false;
    uint64_t seen = word_read(rwmutex_word(lock));
    if (likely(!(seen & WORD_GUARDED)))
        return word_step_if_open(rwmutex_word(lock), seen, step, NULL);
    if (!(seen & WORD_SEIZED)) return word_step_quickly(rwmutex_word(lock), step, NULL);
    struct machine *m = this_machine_if_any();
    return likely(m) && count_in_lane(m, lock, delta);
}

// With the word seized. `collided` says that the fast path lost to another reader.
static bool try_read(struct machine *m, struct rwmutex *lock, bool collided) {
    struct lock_word *word = rwmutex_word(lock);
    uint64_t bits = word_read(word);
    if (bits & WORD_LOCKED) return false;
    for (; lock->lanes_to_reopen; lock->lanes_to_reopen &= lock->lanes_to_reopen - 1) {
        goro__open_lane(lock, (unsigned)__builtin_ctzll(lock->lanes_to_reopen));
    }
    bool earned = collided && is_mostly_read(bits);
    if (earned) word_change(word, 0, RWMUTEX_CREDITS);
    if (earned || load_relaxed(&lock->open_lanes)) goro__open_lane(lock, lane_of(m, READER_LANES));
    if (!count_in_lane(m, lock, 1)) add_unshared(&word->bits, WORD_ONE);
    rwmutex_settle(m, lock);
    return true;
}

static bool read_inside(struct machine **m, goro_ctx *ctx, struct rwmutex *lock, bool may_wait) {
    struct lock_word *word = rwmutex_word(lock);
    uint64_t seen = word_read(word);
    bool collided = !(seen & (WORD_GUARDED | WORD_LOCKED | WORD_RIPE)) && !simulating();
    if (may_wait && seen & WORD_SEIZED && peek(lock->lanes_to_reopen)) {
        if (worth_spinning(*m, &lock->waiters)) rwmutex_watch(*m, lock, WORD_LOCKED);
    } else if (may_wait && !(collided && is_mostly_read(seen)) &&
               goro__mutex_spin(*m, &lock->writers, &lock->waiters, read_step, WORD_LOCKED)) {
        return true;
    }
    if (count_in_lane(*m, lock, 1)) return true;

    word_seize(*m, word);
    bool locked = try_read(*m, lock, collided);
    if (locked || !may_wait) {
        word_let_go(*m, word);
        return locked;
    }
    struct waiter self;
    if (join_queue_and_park(m, ctx, "sync.RWMutex.RLock", &word->guard, &lock->waiters,
                            wait_record((*m)->g, &self))) {
        return true; // the writer has counted it
    }
    word_let_go(*m, word);
    return false;
}

static NOINLINE bool read_slowly(goro_ctx *ctx, struct rwmutex *lock, bool may_wait) {
    note_lock_wanted(lock);
    if (!locks_are_watched() || !count_quickly(lock, read_step, 1)) {
        struct machine *m = enter();
        bool locked = read_inside(&m, ctx, lock, may_wait);
        leave(m);
        if (!locked) {
            note_lock_taken(lock, CLAIM_NONE);
            return false;
        }
    }
    note_lock_taken(lock, CLAIM_READS);
    race_acquire(writes_edge(lock));
    return true;
}

static ALWAYS_INLINE bool read_lock(goro_ctx *ctx, struct rwmutex *lock, bool may_wait) {
    return (!locks_are_watched() && count_quickly(lock, read_step, 1)) ||
           read_slowly(ctx, lock, may_wait);
}

void goro_rwmutex_rlock(goro_rwmutex *lock) {
    read_lock(NULL, rwmutex_of(lock), true);
}

int goro_rwmutex_rlock_ctx(goro_ctx *ctx, goro_rwmutex *lock) {
    return !goro_ctx_err(ctx) && read_lock(ctx, rwmutex_of(lock), true) ? 0 : goro_ctx_err(ctx);
}

bool goro_rwmutex_tryrlock(goro_rwmutex *lock) {
    simulation_point();
    return read_lock(NULL, rwmutex_of(lock), false);
}

// With the word seized.
static bool remove_reader(struct rwmutex *lock, struct list *woken) {
    struct lock_word *word = rwmutex_word(lock);
    // The caller's count may be in another lane, or another reader may have taken it from the word.
    if (word_read(word) < WORD_ONE) goro__gather_readers(lock);
    if (word_read(word) < WORD_ONE) return false;
    add_unshared(&word->bits, -WORD_ONE);
    if ((word_read(word) & (WORD_COUNT | RWMUTEX_WRITER_PARKED)) == RWMUTEX_WRITER_PARKED) {
        struct waiter *writer = waiter_of(lock->waiters.first);
        if (waiter_claim(writer)) {
            take_blame(&lock->waiters);
            wait_queue_withdraw(&lock->waiters, writer);
            word_change(word, RWMUTEX_WRITER_PARKED, 0);
            list_append(woken, &writer->link);
        }
    }
    return true;
}

bool goro__rwmutex_runlock_inside(struct machine *m, struct rwmutex *lock, struct list *woken) {
    struct lock_word *word = rwmutex_word(lock);
    for (uint64_t seen; !((seen = word_read(word)) & WORD_GUARDED);) {
        if (seen < WORD_ONE) return false;
        if (word_step_if_open(word, seen, read_unlock_step, NULL)) return true;
    }
    if (count_in_lane(m, lock, -1)) return true;
    word_seize(m, word);
    bool was_locked = remove_reader(lock, woken);
    word_let_go(m, word);
    return was_locked;
}

static NOINLINE void read_unlock_slowly(struct rwmutex *lock) {
    note_lock_released(lock);
    race_release(reads_edge(lock));
    struct list woken = {0};
    struct machine *m = enter();
    bool was_locked = goro__rwmutex_runlock_inside(m, lock, &woken);
    ready_claimed(m, &woken);
    leave(m);
    if (!was_locked) goro_panic("sync: RUnlock of unlocked RWMutex");
}

void goro_rwmutex_runlock(goro_rwmutex *outside) {
    struct rwmutex *lock = rwmutex_of(outside);
    if (likely(!locks_are_watched() && count_quickly(lock, read_unlock_step, -1))) return;
    read_unlock_slowly(lock);
}
