// The mutex, for the primitives that are built on it.
//
// Normally an unlock frees the mutex and wakes one waiter, which competes with newcomers and
// usually loses, because they are already running. If it loses after more than a millisecond of
// waiting, the mutex is starving: it stays locked, and each unlock hands it to the first waiter.
// That ends with the last waiter, or with one that has not waited so long.
//
// While it has waiters, either one is waking, or the mutex is locked and its word is seized.
#ifndef GORO_SYNC_MUTEX_H
#define GORO_SYNC_MUTEX_H

#include "sync/lock_word.h"

#include <goro/mutex.h>

enum {
    // A woken waiter has yet to compete. If wrongly set, the others wait for ever. If missing,
    // every unlock wakes one more.
    MUTEX_WAKING = 1 << 3,
    // Never set with MUTEX_WAKING. If wrongly set, one waiter gets the mutex early.
    MUTEX_STARVING = 1 << 4,
};

struct mutex {
    struct lock_word word;
    struct list waiters;
};

DEFINE_OPAQUE(mutex_of, goro_mutex, struct mutex);

#define UNLOCK_OF_UNLOCKED "sync: unlock of unlocked mutex"

static inline bool mutex_lock_step(uint64_t *bits, const void *none) {
    (void)none;
    if (*bits & (WORD_SEIZED | WORD_LOCKED | WORD_RIPE)) return false;
    *bits += WORD_LOCKED + WORD_USE;
    return true;
}

static inline bool mutex_unlock_step(uint64_t *bits, const void *none) {
    (void)none;
    if ((*bits & (WORD_SEIZED | WORD_LOCKED)) != WORD_LOCKED) return false;
    *bits -= WORD_LOCKED;
    return true;
}

// ---- Outside the door. These announce no edge of the memory model.

static ALWAYS_INLINE bool mutex_step_quickly(struct mutex *mutex, word_step *step) {
    return word_step_quickly(&mutex->word, step, NULL);
}

// Returns false if ctx is cancelled first.
bool goro__mutex_lock_slowly(goro_ctx *ctx, struct mutex *mutex, const char *reason);
void goro__mutex_unlock_slowly(struct mutex *mutex);

// ---- Inside the door, with no lock held

// Tries `step` after each of a few pauses, while that is worth it and `obstacles` are in the way.
// `queue` is where the caller would park. Returns whether it succeeded.
bool goro__mutex_spin(struct machine *m, struct mutex *mutex, const struct list *queue,
                      word_step *step, uint64_t obstacles);

enum unlock_result { UNLOCK_MISUSE, UNLOCK_FREED, UNLOCK_HANDED_OVER };

// A waiter that the caller must ready is added to `woken`.
enum unlock_result goro__mutex_unlock_inside(struct machine *m, struct mutex *mutex,
                                             struct list *woken);

// ---- With the word seized

static inline bool mutex_try(struct mutex *mutex) {
    if (word_read(&mutex->word) & WORD_LOCKED) return false;
    word_change(&mutex->word, 0, WORD_LOCKED);
    return true;
}

// Returns false if ctx is cancelled first. Either way the word is seized again afterwards.
bool goro__mutex_acquire(struct machine **m, goro_ctx *ctx, struct mutex *mutex,
                         const char *reason);

enum unlock_result goro__mutex_release(struct mutex *mutex, struct list *woken);

// For a caller that has just got the lock.
static inline void mutex_settle(struct machine *m, struct mutex *mutex) {
    if (!mutex->waiters.first) {
        word_change(&mutex->word, MUTEX_STARVING, 0);
    } else if (!(word_read(&mutex->word) & MUTEX_WAKING)) {
        return;
    }
    goro__word_settle(m, &mutex->word);
}

#endif
