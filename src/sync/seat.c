#include "sync/seat.h"

bool goro__seat_reply(struct goro__seat *seat, uint32_t bits) {
    uint32_t seen = peek(seat->attention);
    while (!__atomic_compare_exchange_n(&seat->attention, &seen,
                                        (seen | GORO__SEAT_BITS) + 1 + bits, true, __ATOMIC_SEQ_CST,
                                        __ATOMIC_RELAXED)) {}
    // Pairs with the fence in goro__gather_readers: an asker that saw SEAT_AWAY has shut the thread
    // out before its next look at the word.
    atomic_thread_fence(memory_order_seq_cst);
    return seen & SEAT_MOVED;
}

void goro__seat_tidy(struct goro__seat *seat, uint32_t bits) {
    uint32_t seen = peek(seat->attention) & GORO__SEAT_BITS;
    if (seen & SEAT_MOVED) __atomic_store_n(&seat->lock, NULL, __ATOMIC_RELEASE);
    if (seen != bits && !peek(seat->lock)) goro__seat_reply(seat, bits);
}

uint32_t goro__seat_ask(struct goro__seat *seat) {
    uint32_t seen = __atomic_load_n(&seat->attention, __ATOMIC_ACQUIRE);
    if (seen & (SEAT_AWAY | SEAT_MOVED)) return seen;
    return __atomic_or_fetch(&seat->attention, SEAT_ASKED, __ATOMIC_SEQ_CST);
}

bool goro__seat_move(struct goro__seat *seat, uint32_t asked, const goro_rwmutex *lock) {
    // Acquire: pairs with the thread's stores, so its earlier reading comes before what follows.
    const goro_rwmutex *held = __atomic_load_n(&seat->lock, __ATOMIC_ACQUIRE);
    if (held && held != lock) return false;
    return __atomic_compare_exchange_n(&seat->attention, &asked,
                                       asked | (held ? SEAT_MOVED : SEAT_AWAY), false,
                                       __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST) &&
           held;
}
