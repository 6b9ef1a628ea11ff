// The readers' table, which all reader-writer locks share. See rwmutex.h for its invariants.
//
// A lock has one slot in each lane, chosen by its address. A slot counts for one lock at a time,
// and is anyone's again at 0. Each slot has a biased lock, so a reader pays for no locked
// instruction until writers on other Ps come often. Lock order: a lock's guard, then a slot.
#ifndef GORO_SYNC_READER_TABLE_H
#define GORO_SYNC_READER_TABLE_H

#include "sync/rwmutex.h"

enum { READER_LANES = 64, LANE_SLOTS_LOG = 6 };

struct reader_slot {
    alignas(CACHE_LINE / 2) struct biased_lock guard;
    struct rwmutex *lock;
    uint32_t count;
};

extern HIDDEN struct reader_slot goro__reader_table[READER_LANES][1 << LANE_SLOTS_LOG];

static inline struct reader_slot *reader_slot_of(const struct rwmutex *lock, unsigned lane) {
    return &goro__reader_table[lane][spread_address(lock) >> (64 - LANE_SLOTS_LOG)];
}

static inline bool lane_is_open(struct rwmutex *lock, unsigned lane) {
    return load_relaxed(&lock->open_lanes) >> lane & 1;
}

// These two are called with the slot's lock held. If they fail, the caller turns to `readers`.

static inline bool reader_slot_add(struct reader_slot *slot, struct rwmutex *lock, unsigned lane) {
    if (!lane_is_open(lock, lane) || (slot->lock != lock && slot->count)) return false;
    slot->lock = lock;
    slot->count++;
    return true;
}

static inline bool reader_slot_remove(struct reader_slot *slot, struct rwmutex *lock,
                                      unsigned lane) {
    if (!lane_is_open(lock, lane) || slot->lock != lock || !slot->count) return false;
    slot->count--;
    return true;
}

// These two are called with the lock's guard held, and may let go of it meanwhile.

// Opens the caller's lane, unless a writer comes first.
void goro__open_lane(struct machine *m, struct rwmutex *lock);

// Closes every lane, and moves its count to `readers`.
void goro__gather_readers(struct machine *m, struct rwmutex *lock);

#endif
