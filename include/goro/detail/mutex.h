// The mutex's inline paths. See src/sync/light_hold.h.
#ifndef GORO_DETAIL_MUTEX_H
#define GORO_DETAIL_MUTEX_H

#include <goro/detail/lock.h>

// Which of the opaque words is the lock's, and which begins with a byte that is 0 or GORO__LIGHT.
enum { GORO__MUTEX_WORD = 3, GORO__MUTEX_NEXT_HOLD = 4 };

enum { GORO__PORCHES = 256 };

GORO_BEGIN_DECLS

GORO__DATA uintptr_t goro__porch_bells[GORO__PORCHES];

GORO_API void goro__mutex_lock(goro_mutex *mutex);
GORO_API bool goro__mutex_trylock(goro_mutex *mutex);
GORO_API void goro__mutex_unlock(goro_mutex *mutex);
GORO_API void goro__porch_answer(const goro_mutex *mutex);

GORO__PART size_t goro__porch_of(const goro_mutex *mutex) {
    return (uintptr_t)mutex / 32 % GORO__PORCHES;
}

GORO__PART bool goro__mutex_lock_quickly(goro_mutex *mutex) {
    uint64_t *word = &mutex->opaque[GORO__MUTEX_WORD], idle = 0;
    goro__prefetch_to_write(word);
    uint64_t hold = GORO__PEEK(*(uint8_t *)&mutex->opaque[GORO__MUTEX_NEXT_HOLD]);
    return GORO__LIKELY(!(GORO__PEEK(goro__lock_watchers) | GORO__PEEK(*word))) &&
           GORO__LIKELY(__atomic_compare_exchange_n(word, &idle, hold | GORO__LOCKED, false,
                                                    __ATOMIC_ACQUIRE, __ATOMIC_RELAXED));
}

GORO__PART bool goro__mutex_is_held_lightly(const goro_mutex *mutex) {
    return GORO__PEEK(mutex->opaque[GORO__MUTEX_WORD]) == (GORO__LOCKED | GORO__LIGHT);
}

// Returns whether somebody may be waiting on the porch.
GORO__PART bool goro__mutex_end_light_hold(goro_mutex *mutex) {
    const uintptr_t *bell = &goro__porch_bells[goro__porch_of(mutex)];
    // Release: pairs with whatever locks it next.
    __atomic_store_n(&mutex->opaque[GORO__MUTEX_WORD], 0, __ATOMIC_RELEASE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return GORO__UNLIKELY(GORO__PEEK(*bell));
}

GORO__INLINE void goro_mutex_lock(goro_mutex *mutex) {
    if (!goro__mutex_lock_quickly(mutex)) goro__mutex_lock(mutex);
}

GORO__INLINE bool goro_mutex_trylock(goro_mutex *mutex) {
    return goro__mutex_lock_quickly(mutex) || goro__mutex_trylock(mutex);
}

GORO__INLINE void goro_mutex_unlock(goro_mutex *mutex) {
    if (GORO__UNLIKELY(!goro__mutex_is_held_lightly(mutex))) {
        goro__mutex_unlock(mutex);
    } else if (goro__mutex_end_light_hold(mutex)) {
        goro__porch_answer(mutex);
    }
}

GORO_END_DECLS

#endif
