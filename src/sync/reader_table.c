#include "sync/reader_table.h"

alignas(CACHE_LINE) _Atomic uint64_t goro__reader_table[READER_LANES][1 << LANE_SLOTS_LOG];

static bool is_lent_to(uint64_t slot, const struct rwmutex *lock) {
    return slot - empty_slot(lock) <= SLOT_COUNT_MAX;
}

void goro__open_lane(struct rwmutex *lock, unsigned lane) {
    // A slot cannot name a lock at a tagged or very high address.
    if (empty_slot(lock) >> SLOT_ADDRESS_SHIFT != (uintptr_t)lock) return;
    uint64_t lanes = load_relaxed(&lock->open_lanes), bit = UINT64_C(1) << lane;
    _Atomic uint64_t *slot = reader_slot(lock, lane);
    uint64_t seen = load_relaxed(slot);
    if (lanes & bit) {
        // Another lock has taken the slot. The word is faster than fighting over it.
        if (!is_lent_to(seen, lock)) goro__gather_readers(lock);
        return;
    }
    // A count under this address was left by a lock that was freed with readers.
    bool vacant = !(seen & SLOT_COUNT_MAX) || is_lent_to(seen, lock);
    if (vacant && atomic_compare_exchange_strong(slot, &seen, empty_slot(lock))) {
        store_release(&lock->open_lanes, lanes | bit);
    }
}

void goro__gather_readers(struct rwmutex *lock) {
    uint64_t readers = 0;
    for (uint64_t lanes = load_relaxed(&lock->open_lanes); lanes; lanes &= lanes - 1) {
        _Atomic uint64_t *slot = reader_slot(lock, (unsigned)__builtin_ctzll(lanes));
        uint64_t seen = empty_slot(lock);
        while (!atomic_compare_exchange_strong(slot, &seen, 0) && is_lent_to(seen, lock)) {}
        if (is_lent_to(seen, lock)) readers += seen & SLOT_COUNT_MAX;
    }
    store_relaxed(&lock->open_lanes, 0);
    add_unshared(&rwmutex_word(lock)->bits, readers * WORD_ONE);
}
