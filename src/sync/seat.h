// A seat holds one read lock for one thread, which takes and leaves it with plain stores. Whoever
// needs to know of that lock asks, having first shut new readers out by the lock's word:
//
//     the thread                       the asker
//     store seat->lock                 set SEAT_ASKED
//     (compiler barrier)               wait a moment for an answer; failing that, heavy fence
//     load attention                   load seat->lock
//
// The thread answers only while the seat is empty. If it does not answer and the seat holds the
// lock, the asker marks the seat as moved, and counts that read lock in the word instead. The
// thread learns of this when it leaves the seat, and then ends the read lock in the word.
//
// A goroutine may leave its thread with a read lock, so a moved seat may stay taken long after that
// lock has ended. Its thread then just empties it.
#ifndef GORO_SYNC_SEAT_H
#define GORO_SYNC_SEAT_H

#include "platform/compiler.h"

#include <goro/rwmutex.h>

// Any of these keeps the thread from taking the seat.
enum {
    // If missing, a writer overlooks a reader. If wrongly set, the thread answers for nothing.
    SEAT_ASKED = GORO__SEAT_ASKED,
    // It holds no read lock, and the thread will answer before it does. If wrongly set, a writer
    // overlooks a reader. If missing, the next asker may pay for a heavy fence.
    SEAT_AWAY = 1 << 1,
    // Set only with SEAT_ASKED. If wrongly set or missing, the lock's count is off for good.
    SEAT_MOVED = 1 << 2,
    // The rest counts the thread's answers, so that a compare-and-swap fails if there has been one.
    SEAT_ANSWER = GORO__SEAT_BITS + 1,
};

// ---- For the seat's thread

// With the seat empty: replaces the bits with `bits`. Returns whether the seat had been moved.
bool goro__seat_reply(struct goro__seat *seat, uint32_t bits);

// Empties the seat if it has been moved. Then, if it is empty, makes sure that its bits are `bits`.
void goro__seat_tidy(struct goro__seat *seat, uint32_t bits);

// ---- For the asker

// Returns the attention that the rest of the exchange is measured against.
uint32_t goro__seat_ask(struct goro__seat *seat);

// If true, the seat has no read lock to count, and its thread will see that readers are shut out.
static inline bool seat_has_answered(const struct goro__seat *seat, uint32_t asked) {
    // Acquire: pairs with goro__seat_reply, so the thread's reading comes before what follows.
    uint32_t now = __atomic_load_n(&seat->attention, __ATOMIC_ACQUIRE);
    return (asked | now) & (SEAT_AWAY | SEAT_MOVED) || now / SEAT_ANSWER != asked / SEAT_ANSWER;
}

// After the heavy fence, or for the caller's own seat. Returns whether it held `lock`, which the
// caller must then count.
bool goro__seat_move(struct goro__seat *seat, uint32_t asked, const goro_rwmutex *lock);

#endif
