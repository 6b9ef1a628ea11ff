#include "chan/cancel.h"

struct machine *goro__park_or_cancel(struct machine *m, const char *reason, struct channel *done) {
    if (!done) return goro__park(m, reason);
    struct waiter local;
    struct waiter *waiter = second_wait_record(m->g, &local);
    *waiter = (struct waiter){.g = m->g, .contested = true};
    biased_lock(m, &done->lock);
    bool closed = done->closed;
    if (!closed) wait_queue_add(&done->receivers, waiter, m->g, true);
    biased_unlock(m, &done->lock);
    // If the claim fails, the other source has won and its ready must be consumed.
    if (closed) return waiter_claim(waiter) ? m : goro__park(m, reason);

    m = goro__park(m, reason);
    if (wait_winner(m->g) != waiter) {
        biased_lock(m, &done->lock);
        wait_queue_withdraw(&done->receivers, waiter);
        biased_unlock(m, &done->lock);
    }
    return m;
}
