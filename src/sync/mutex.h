// The mutex, for the condition variable.
#ifndef GORO_SYNC_MUTEX_H
#define GORO_SYNC_MUTEX_H

#include "sync/light_hold.h"

static inline struct lock_word *mutex_word(goro_mutex *mutex) {
    return &mutex_of(mutex)->turns.word;
}

// Inside the door, with no lock held. Waiters that the caller must ready are added to `woken`.
static inline void mutex_unlock_inside(struct machine *m, goro_mutex *mutex, struct list *woken) {
    if (!goro__mutex_is_held_lightly(mutex)) {
        goro__turns_unlock_inside(m, &mutex_of(mutex)->turns, woken);
    } else if (goro__mutex_end_light_hold(mutex)) {
        goro__porch_clear(mutex, woken);
    }
}

#endif
