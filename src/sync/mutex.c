#include "sync/mutex.h"

#include "sched/hooks/simulation.h"
#include "sync/claims.h"

#include <goro/goroutine.h>

static const int64_t STARVATION = GORO_MS;

// Its `ok` says that the mutex was handed over.
struct mutex_waiter {
    struct waiter waiter;
    int64_t since;
};

static bool is_starved(const struct mutex_waiter *waiter) {
    return program_now() - waiter->since > STARVATION;
}

// It pauses first and looks seldom, because each look takes the cache line from the holder.
bool goro__mutex_spin(struct machine *m, struct mutex *mutex, const struct list *queue,
                      word_step *step, uint64_t obstacles) {
    uint64_t seen = word_read(&mutex->word);
    for (int round = 0; round < SPIN_ROUNDS && worth_spinning(m, queue); round++) {
        bool needs_guard = seen & (WORD_GUARDED | WORD_RIPE) && !(seen & obstacles);
        if (needs_guard || seen & MUTEX_STARVING) return false;
        goro__spin_pause(m);
        seen = word_read(&mutex->word);
        if (word_step_if_open(&mutex->word, seen, step, NULL)) return true;
    }
    return false;
}

bool goro__mutex_acquire(struct machine **m, goro_ctx *ctx, struct mutex *mutex,
                         const char *reason) {
    struct lock_word *word = &mutex->word;
    struct mutex_waiter local;
    int64_t since = 0;
    for (bool woken = false; !mutex_try(mutex); woken = true) {
        struct mutex_waiter *self = wait_record((*m)->g, &local);
        if (!woken) since = program_now();
        self->since = since;
        waiter_prepare_for(&self->waiter, *m, ctx);
        if (woken) {
            if (is_starved(self)) word_change(word, 0, MUTEX_STARVING);
            list_prepend(&mutex->waiters, &self->waiter.link);
        } else {
            list_append(&mutex->waiters, &self->waiter.link);
        }
        word_let_go(*m, word);
        bool claimed = park_for(m, ctx, reason, &self->waiter);
        word_seize(*m, word);
        if (!claimed) {
            wait_queue_withdraw(&mutex->waiters, &self->waiter);
            return false;
        }
        if (self->waiter.ok) break;
        word_change(word, MUTEX_WAKING, 0);
    }
    return true;
}

enum unlock_result goro__mutex_release(struct mutex *mutex, struct list *woken) {
    uint64_t bits = word_read(&mutex->word);
    if (!(bits & WORD_LOCKED)) return UNLOCK_MISUSE;
    if (!(bits & MUTEX_WAKING)) take_blame(&mutex->waiters);
    struct waiter *next = bits & MUTEX_WAKING ? NULL : wait_queue_claim(&mutex->waiters);
    if (next) list_append(woken, &next->link);
    if (!next || !(bits & MUTEX_STARVING)) {
        word_change(&mutex->word, WORD_LOCKED | MUTEX_STARVING, next ? MUTEX_WAKING : 0);
        return UNLOCK_FREED;
    }
    next->ok = true;
    if (!mutex->waiters.first || !is_starved(CONTAINER_OF(next, struct mutex_waiter, waiter))) {
        word_change(&mutex->word, MUTEX_STARVING, 0);
    }
    return UNLOCK_HANDED_OVER;
}

bool goro__mutex_lock_slowly(goro_ctx *ctx, struct mutex *mutex, const char *reason) {
    struct machine *m = enter();
    bool locked = goro__mutex_spin(m, mutex, &mutex->waiters, mutex_lock_step, WORD_LOCKED);
    if (!locked) {
        word_seize(m, &mutex->word);
        locked = goro__mutex_acquire(&m, ctx, mutex, reason);
        if (locked) mutex_settle(m, mutex);
        word_let_go(m, &mutex->word);
    }
    leave(m);
    return locked;
}

static NOINLINE bool lock_slowly(goro_ctx *ctx, struct mutex *mutex) {
    if (tool_is_attached()) goro__check_alive(mutex);
    note_lock_wanted(mutex);
    bool locked = (locks_are_watched() && mutex_step_quickly(mutex, mutex_lock_step)) ||
                  goro__mutex_lock_slowly(ctx, mutex, "sync.Mutex.Lock");
    note_lock_taken(mutex, locked ? CLAIM_WRITES : CLAIM_NONE);
    if (locked) race_acquire(mutex);
    return locked;
}

static ALWAYS_INLINE bool lock(goro_ctx *ctx, struct mutex *mutex) {
    return (!locks_are_watched() && mutex_step_quickly(mutex, mutex_lock_step)) ||
           lock_slowly(ctx, mutex);
}

void goro_mutex_lock(goro_mutex *mutex) {
    lock(NULL, mutex_of(mutex));
}

int goro_mutex_lock_ctx(goro_ctx *ctx, goro_mutex *mutex) {
    return !goro_ctx_err(ctx) && lock(ctx, mutex_of(mutex)) ? 0 : goro_ctx_err(ctx);
}

bool goro_mutex_trylock(goro_mutex *outside) {
    simulation_point();
    struct mutex *mutex = mutex_of(outside);
    bool locked = mutex_step_quickly(mutex, mutex_lock_step);
    if (!locked && !(word_read(&mutex->word) & WORD_LOCKED)) {
        struct machine *m = enter();
        word_seize(m, &mutex->word);
        locked = mutex_try(mutex);
        if (locked) mutex_settle(m, mutex);
        leave_guard(m, &mutex->word.guard);
    }
    note_lock_taken(mutex, locked ? CLAIM_WRITES : CLAIM_NONE);
    if (locked) race_acquire(mutex);
    return locked;
}

enum unlock_result goro__mutex_unlock_inside(struct machine *m, struct mutex *mutex,
                                             struct list *woken) {
    struct lock_word *word = &mutex->word;
    if (word_step_if_open(word, word_read(word), mutex_unlock_step, NULL)) return UNLOCK_FREED;
    word_seize(m, word);
    enum unlock_result result = goro__mutex_release(mutex, woken);
    word_let_go(m, word);
    return result;
}

void goro__mutex_unlock_slowly(struct mutex *mutex) {
    struct list woken = {0};
    struct machine *m = enter();
    enum unlock_result result = goro__mutex_unlock_inside(m, mutex, &woken);
    ready_claimed(m, &woken);
    leave(m);
    if (result == UNLOCK_MISUSE) goro_panic(UNLOCK_OF_UNLOCKED);
    // The new holder is next on this P, and everybody else waits until it has run.
    if (result == UNLOCK_HANDED_OVER && !on_plain_thread(m)) goro_yield();
}

static NOINLINE void unlock_slowly(struct mutex *mutex) {
    if (tool_is_attached()) goro__check_alive(mutex);
    note_lock_released(mutex);
    race_release(mutex);
    goro__mutex_unlock_slowly(mutex);
}

void goro_mutex_unlock(goro_mutex *outside) {
    struct mutex *mutex = mutex_of(outside);
    if (likely(!locks_are_watched() && mutex_step_quickly(mutex, mutex_unlock_step))) return;
    unlock_slowly(mutex);
}
