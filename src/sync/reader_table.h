// The readers' table, which all reader-writer locks share. See rwmutex.h.
//
// A lock has one slot in each lane, chosen by its address. A slot is one word: the address of the
// lock that it is lent to, and a count. Opening a lane borrows the slot, and closing it empties the
// slot in one exchange, so a reader's compare-and-swap is either gathered or fails.
//
// A lock is never destroyed, so another may take a slot whose count is 0; and a slot may still name
// a lock that was once at the same address, so it means nothing unless the lane is open.
#ifndef GORO_SYNC_READER_TABLE_H
#define GORO_SYNC_READER_TABLE_H

#include "sync/rwmutex.h"

enum { READER_LANES = 64, LANE_SLOTS_LOG = 8, SLOT_COUNT_MAX = 0xffff, SLOT_ADDRESS_SHIFT = 13 };

extern HIDDEN _Atomic uint64_t goro__reader_table[READER_LANES][1 << LANE_SLOTS_LOG];

static inline _Atomic uint64_t *reader_slot(const struct rwmutex *lock, unsigned lane) {
    return &goro__reader_table[lane][spread_address(lock) >> (64 - LANE_SLOTS_LOG)];
}

// The value of a slot that is lent to the lock and counts no reader. An address ends in 3 zeros.
static inline uint64_t empty_slot(const struct rwmutex *lock) {
    return (uintptr_t)lock << SLOT_ADDRESS_SHIFT;
}

// Adds 1 or -1 to the count in the caller's lane. If it fails, the caller turns to the word.
static ALWAYS_INLINE bool count_in_lane(struct machine *m, struct rwmutex *lock, int delta) {
    unsigned lane = lane_of(m, READER_LANES);
    // Acquire: pairs with the store in goro__open_lane, so the slot is not seen as it was before.
    if (unlikely(!(load_acquire(&lock->open_lanes) >> lane & 1))) return false;
    _Atomic uint64_t *slot = reader_slot(lock, lane);
    uint64_t seen = load_relaxed(slot);
    uint64_t lesser_count = seen - empty_slot(lock) - (delta < 0);
    return likely(lesser_count < SLOT_COUNT_MAX) &&
           likely(atomic_compare_exchange_strong(slot, &seen, seen + (uint64_t)delta));
}

// ---- With the word seized

// Opens a lane, unless its slot is in use.
void goro__open_lane(struct rwmutex *lock, unsigned lane);

// Closes every lane, and moves its count to the word.
void goro__gather_readers(struct rwmutex *lock);

#endif
