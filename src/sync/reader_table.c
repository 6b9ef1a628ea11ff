#include "sync/reader_table.h"

alignas(CACHE_LINE) struct reader_slot goro__reader_table[READER_LANES][1 << LANE_SLOTS_LOG];

// Takes the slot's lock under the guard. If it is biased to another P, this lets go of the guard to
// revoke that, and fails: the caller must look at the lock afresh.
static bool lock_slot(struct machine *m, struct rwmutex *lock, struct reader_slot *slot) {
    if (biased_to(m, &slot->guard) || goro__biased_lock_another(m, &slot->guard)) return true;
    biased_unlock(m, rwmutex_guard(lock));
    biased_lock(m, &slot->guard);
    biased_unlock(m, &slot->guard);
    biased_lock(m, rwmutex_guard(lock));
    return false;
}

void goro__open_lane(struct machine *m, struct rwmutex *lock) {
    unsigned lane = lane_of(m, READER_LANES);
    struct reader_slot *slot = reader_slot_of(lock, lane);
    do {
        if (lock->writer != WRITER_ABSENT || lane_is_open(lock, lane)) return;
    } while (!lock_slot(m, lock, slot));
    // An earlier lock at this address may have been freed with readers.
    if (slot->lock == lock) slot->count = 0;
    store_relaxed(&lock->open_lanes, load_relaxed(&lock->open_lanes) | UINT64_C(1) << lane);
    biased_unlock(m, &slot->guard);
}

void goro__gather_readers(struct machine *m, struct rwmutex *lock) {
    lock->quiet_reads = 0;
    for (uint64_t lanes; (lanes = load_relaxed(&lock->open_lanes));) {
        struct reader_slot *slot = reader_slot_of(lock, (unsigned)__builtin_ctzll(lanes));
        if (!lock_slot(m, lock, slot)) continue;
        if (slot->lock == lock) {
            lock->readers += slot->count;
            slot->count = 0;
        }
        store_relaxed(&lock->open_lanes, lanes & (lanes - 1));
        biased_unlock(m, &slot->guard);
    }
}
