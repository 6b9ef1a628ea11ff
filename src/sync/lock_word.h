// The word that holds the state of a lock, semaphore or wait group. It is in one of three modes:
//
//   open     Anyone changes it by compare-and-swap, without entering the door.
//   guarded  Only the guard's holder changes it. The P that the guard is biased to does so with
//   plain
//            loads and stores. This pays where locked instructions are dear and one P is the user.
//   seized   As guarded, but there is more to the state than the word, so no fast path applies.
//
// Every slow path seizes the word. Only a caller that keeps the object alive, such as one that has
// just got the lock, settles it in another mode. If an unlock opened the word, the lock could be
// freed before that unlock let go of the guard.
#ifndef GORO_SYNC_LOCK_WORD_H
#define GORO_SYNC_LOCK_WORD_H

#include "sched/hooks/simulation.h"
#include "sync/guard.h"

enum {
    WORD_GUARDED = 1 << 0,
    // Set only with WORD_GUARDED. If missing, an unlock wakes nobody. If wrongly set, the next lock
    // is slow.
    WORD_SEIZED = 1 << 1,
    WORD_LOCKED = 1 << 2,
    // Bits 3 to 7 are the locks' own, and fast paths keep them.

    // Uses are counted. When the count carries into WORD_RIPE, a slow path reviews the mode.
    WORD_USE = 1 << 8,
    WORD_RIPE = CHECKED ? 1 << 11 : 1 << 17,
    WORD_USES = 2 * WORD_RIPE - WORD_USE,
};

// The high bits are a count: of readers, weight or tasks.
enum { WORD_COUNT_SHIFT = 24 };
#define WORD_ONE (UINT64_C(1) << WORD_COUNT_SHIFT)
#define WORD_COUNT (~(WORD_ONE - 1))
#define WORD_COUNT_MAX (UINT64_MAX >> WORD_COUNT_SHIFT)

static inline uint64_t word_count(uint64_t bits) {
    return bits >> WORD_COUNT_SHIFT;
}

struct lock_word {
    _Atomic uint64_t bits;
    struct biased_lock guard;
};

// Changes *bits, or returns false to leave the operation to the slow path, as it must if seized.
typedef bool word_step(uint64_t *bits, const void *operands);

// Both orderings pair with themselves, with the fetch in word_seize and the store in word_settle.
static ALWAYS_INLINE bool word_step_if_open(struct lock_word *word, uint64_t seen, word_step *step,
                                            const void *operands) {
    uint64_t next = seen;
    return likely(!(seen & WORD_GUARDED) && step(&next, operands)) &&
           likely(atomic_compare_exchange_strong_explicit(
               &word->bits, &seen, next, memory_order_acq_rel, memory_order_relaxed));
}

static inline uint64_t word_read(const struct lock_word *word) {
    return load_relaxed(&word->bits);
}

// The fast path, outside the door.
static ALWAYS_INLINE bool word_step_quickly(struct lock_word *word, word_step *step,
                                            const void *operands) {
    if (simulating()) return false; // each operation must be a step, and so enter the door
    cpu_prefetch_to_write(word);    // or the load and the swap would each fetch the line
    uint64_t bits = word_read(word);
    if (likely(!(bits & WORD_GUARDED))) return word_step_if_open(word, bits, step, operands);
    struct machine *m = enter_biased(&word->guard);
    if (unlikely(!m)) return false;
    bits = word_read(word);
    bool done = bits & WORD_GUARDED && step(&bits, operands);
    if (likely(done)) store_relaxed(&word->bits, bits);
    leave(m);
    return done;
}

// For a fast path that failed though the step is possible, so another thread is busy with the word.
// Two get far more done in long turns than by passing a cache line back and forth, so this pauses
// before each try. It is called inside the door with no lock held.
static ALWAYS_INLINE bool word_step_after_collision(struct machine *m, struct lock_word *word,
                                                    word_step *step, const void *operands) {
    uint64_t bits = word_read(word);
    for (int round = 0; round < SPIN_ROUNDS && !simulating(); round++) {
        if (bits & WORD_GUARDED || !step(&bits, operands)) return false;
        goro__spin_pause(m);
        bits = word_read(word);
        if (word_step_if_open(word, bits, step, operands)) return true;
    }
    return false;
}

// Takes the guard, with no lock held, and shuts the fast paths out.
static inline void word_seize(struct machine *m, struct lock_word *word) {
    biased_lock(m, &word->guard);
    if (!(word_read(word) & WORD_SEIZED)) atomic_fetch_or(&word->bits, WORD_GUARDED | WORD_SEIZED);
}

// ---- While it is seized

static inline void word_change(struct lock_word *word, uint64_t clear, uint64_t set) {
    store_relaxed(&word->bits, (word_read(word) & ~clear) | set);
}

static inline void word_let_go(struct machine *m, struct lock_word *word) {
    biased_unlock(m, &word->guard);
}

enum atomics_cost { ATOMICS_UNMEASURED, ATOMICS_CHEAP, ATOMICS_DEAR };

// Measured at the first use. Tests set it, to reach both modes on any CPU.
extern HIDDEN _Atomic enum atomics_cost goro__atomics_cost;

// Lets the fast paths in again. The word must be all of the state that they need.
void goro__word_settle(struct machine *m, struct lock_word *word);

#endif
