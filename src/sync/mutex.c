// The mutex, past its inline paths. No hold that begins here is light.
#include "sync/mutex.h"

#include "sync/claims.h"

static bool wait_for_turn(goro_ctx *ctx, goro_mutex *mutex) {
    static const char reason[] = "sync.Mutex.Lock";
    struct turns *turns = &mutex_of(mutex)->turns;
    struct machine *m = enter();
    bool locked = goro__turns_spin(m, turns, &turns->waiters, lock_step, NULL, WORD_LOCKED);
    if (!locked && goro__mutex_seize(&m, ctx, mutex, reason)) {
        locked = goro__turns_acquire(&m, ctx, turns, reason);
        if (locked) turns_settle(turns);
        word_let_go(m, &turns->word);
    }
    leave(m);
    return locked;
}

static bool note_outcome(goro_mutex *mutex, bool locked) {
    note_lock_taken(mutex, locked ? CLAIM_WRITES : CLAIM_NONE);
    if (locked) race_acquire(mutex);
    return locked;
}

static NOINLINE bool lock_slowly(goro_ctx *ctx, goro_mutex *mutex) {
    if (tool_is_attached()) goro__check_alive(mutex);
    note_lock_wanted(mutex);
    return note_outcome(
        mutex, (locks_are_watched() && word_step_quickly(mutex_word(mutex), lock_step, NULL)) ||
                   wait_for_turn(ctx, mutex));
}

// The inline path also fails while a woken waiter has yet to compete, which must not cost a pause.
static ALWAYS_INLINE bool lock(goro_ctx *ctx, goro_mutex *mutex) {
    struct lock_word *word = mutex_word(mutex);
    uint64_t seen = word_read(word);
    return (!locks_are_watched() && seen && word_step_if_open(word, seen, lock_step, NULL)) ||
           lock_slowly(ctx, mutex);
}

void goro__mutex_lock(goro_mutex *mutex) {
    lock(NULL, mutex);
}

int goro_mutex_lock_ctx(goro_ctx *ctx, goro_mutex *mutex) {
    if (!goro_ctx_err(ctx) && (goro__mutex_lock_quickly(mutex) || lock(ctx, mutex))) return 0;
    return goro_ctx_err(ctx);
}

bool goro__mutex_trylock(goro_mutex *mutex) {
    simulation_point();
    struct turns *turns = &mutex_of(mutex)->turns;
    bool locked = word_step_quickly(&turns->word, lock_step, NULL);
    if (!locked && !(word_read(&turns->word) & WORD_LOCKED)) {
        struct machine *m = enter();
        locked = goro__turns_seize(m, turns) && turns_try(turns);
        if (locked) turns_settle(turns);
        leave_guard(m, &turns->word.guard);
    }
    return note_outcome(mutex, locked);
}

static NOINLINE void unlock_slowly(goro_mutex *mutex) {
    if (tool_is_attached()) goro__check_alive(mutex);
    note_lock_released(mutex);
    race_release(mutex);
    goro__turns_unlock(&mutex_of(mutex)->turns);
}

void goro__mutex_unlock(goro_mutex *mutex) {
    if (!locks_are_watched()) {
        struct lock_word *word = mutex_word(mutex);
        extend_streak(&mutex_of(mutex)->lightness);
        if (word_step_if_open(word, word_read(word), unlock_step, NULL)) return;
    }
    unlock_slowly(mutex);
}
