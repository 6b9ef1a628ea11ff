// The runtime's plain lock, for short stretches that never park. A zeroed one is unlocked.
#ifndef GORO_PLATFORM_SPIN_LOCK_H
#define GORO_PLATFORM_SPIN_LOCK_H

#include "platform/os.h"

struct spin_lock {
    _Atomic bool held;
};

static inline void spin_lock(struct spin_lock *lock) {
    unsigned steps = 0;
    while (unlikely(atomic_exchange_explicit(&lock->held, true, memory_order_acquire))) {
        while (load_relaxed(&lock->held)) {
            goro__back_off(&steps);
        }
    }
}

// The store is the last touch, so the next holder may free the lock at once.
static inline void spin_unlock(struct spin_lock *lock) {
    store_release(&lock->held, false);
}

#endif
