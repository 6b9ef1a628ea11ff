// A light hold of a mutex is one that ends with a plain store, and so saves a locked instruction.
//
// It begins only from a word that is 0, so the mutex has no waiter in its queue. While it lasts
// nobody else writes the word. Those who must wait for it do so on a porch, in a table on the side,
// where the holder can look after its store without touching a mutex that may have been freed:
//
//     the holder                       the waiter
//     store word = 0                   join the porch, and set its bell
//     (compiler barrier)               heavy fence
//     load the bell                    load the word
//
// Either the holder hears the bell and wakes all who wait for its mutex, or the waiter sees that
// the hold is over.
//
// The fence is dear, so a mutex earns light holds by a streak of uses in which nobody parks. Each
// visit to the porch multiplies the streak needed. None is earned while a visitor has yet to get
// the mutex or a place in its queue, so nobody starves on the porch.
#ifndef GORO_SYNC_LIGHT_HOLD_H
#define GORO_SYNC_LIGHT_HOLD_H

#include "sync/turns.h"

// Only `visitors` is exact. The rest are hints, whose updates may be lost.
struct lightness {
    _Atomic uint8_t next_hold; // 0 or TURNS_LIGHT
    _Atomic uint8_t setbacks;
    _Atomic uint16_t streak;
    _Atomic uint32_t visitors;
};

struct mutex {
    struct turns turns;
    struct lightness lightness;
};

DEFINE_OPAQUE(mutex_of, goro_mutex, struct mutex);
_Static_assert(offsetof(struct mutex, turns.word.bits) == GORO__MUTEX_WORD * sizeof(uint64_t) &&
                   offsetof(struct mutex, lightness.next_hold) ==
                       GORO__MUTEX_NEXT_HOLD * sizeof(uint64_t),
               "the inline paths find their words");

enum { FIRST_LIGHT_STREAK = CHECKED ? 2 : 255, MOST_SETBACKS = CHECKED ? 1 : 4 };

// For the holder, before it ends a hold that is not light.
static inline void extend_streak(struct lightness *lightness) {
    if (!peek(goro__settings.has_heavy_fence)) return;
    unsigned streak = load_relaxed(&lightness->streak) + 1U;
    if (unlikely(streak >= (unsigned)FIRST_LIGHT_STREAK
                               << 2 * load_relaxed(&lightness->setbacks))) {
        streak = 0;
        if (!load_relaxed(&lightness->visitors)) store_relaxed(&lightness->next_hold, TURNS_LIGHT);
    }
    store_relaxed(&lightness->streak, (uint16_t)streak);
}

static inline void end_streak(struct lightness *lightness) {
    store_relaxed(&lightness->next_hold, 0);
    store_relaxed(&lightness->streak, 0);
}

// ---- Inside the door, with no lock held

// Waits out any light hold, and returns true with the word seized. If ctx is cancelled first it
// returns false, with no lock held.
bool goro__mutex_seize(struct machine **m, goro_ctx *ctx, goro_mutex *mutex, const char *reason);

// Adds those who wait on the porch for `mutex`, which it does not touch, to `woken`.
void goro__porch_clear(const goro_mutex *mutex, struct list *woken);

#endif
