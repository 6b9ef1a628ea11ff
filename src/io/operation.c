#include "io/operation.h"

#include "chan/cancel.h"
#include "io/epoll.h"
#include "platform/fatal.h"

#include <goro/context.h>
#include <goro/thread.h>

#include <poll.h>

int goro__operation_check(const struct operation *op) {
    return load_relaxed(&op->descriptor->id) ? goro_ctx_err(op->ctx) : -EBADF;
}

// Why a wait ended without what it waited for. The caller has left the door.
static int failure(const struct operation *op) {
    race_acquire(IO_ORDER);
    int error = goro__operation_check(op);
    ASSERT(error);
    return error;
}

// Called with the record locked, and returns with it locked. Says whether the call got the turn.
static NOINLINE bool wait_for_turn(struct machine **m, struct operation *op) {
    struct descriptor *d = op->descriptor;
    struct side *side = &d->sides[op->direction];
    struct channel *done = context_done(op->ctx);
    struct waiter local;
    struct waiter *waiter = wait_record((*m)->g, &local);
    wait_contest((*m)->g);
    wait_queue_add(&side->line, waiter, (*m)->g, done != NULL);
    spin_unlock(&d->lock);
    *m = goro__park_or_cancel(*m, "IO wait for a turn", done);
    spin_lock(&d->lock);
    wait_queue_withdraw(&side->line, waiter);
    return waiter->ok;
}

// Called with the record locked. Takes the side's readiness or waits for an event, leaves the door,
// and says whether it got either.
static ALWAYS_INLINE bool take_readiness(struct machine *m, struct operation *op) {
    struct descriptor *d = op->descriptor;
    struct side *side = &d->sides[op->direction];
    bool open = load_relaxed(&d->id);
    if (side->ready || !open) {
        side->ready = false;
        spin_unlock(&d->lock);
        leave(m);
        op->left = LEFT_MORE;
        return open;
    }

    struct channel *done = context_done(op->ctx);
    struct waiter local;
    struct waiter *waiter = wait_record(m->g, &local);
    wait_contest(m->g);
    waiter_prepare(waiter, m->g, done != NULL);
    side->sleeper = waiter;
    spin_unlock(&d->lock);
    m = goro__park_or_cancel(m, "IO wait", done);
    if (unlikely(wait_was_cancelled(waiter))) {
        spin_lock(&d->lock);
        side->sleeper = NULL;
        spin_unlock(&d->lock);
    }
    leave(m);
    op->left = waiter->ok ? LEFT_MORE : LEFT_NOTHING;
    // NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): the waker cleared `sleeper`
    return waiter->ok;
}

int goro__operation_begin(struct operation *op, goro_ctx *ctx, goro_fd fd,
                          enum direction direction) {
    int error = ctx ? goro_ctx_err(ctx) : 0;
    if (unlikely(error)) return error;
    struct machine *m = enter();
    struct descriptor *d = descriptor_lock(fd);
    if (unlikely(!d)) {
        leave(m);
        race_acquire(IO_ORDER);
        return -EBADF;
    }
    *op = (struct operation){ctx, d, &d->nature, direction, LEFT_MORE};
    d->users++;

    struct side *side = &d->sides[direction];
    if (unlikely(side->taken) && !wait_for_turn(&m, op)) {
        spin_unlock(&d->lock);
        leave(m);
        error = failure(op);
        goro__descriptor_release(d);
        return error;
    }
    side->taken = true;
    if (likely(take_readiness(m, op))) return 0;
    error = failure(op);
    goro__operation_end(op);
    return error;
}

int goro__operation_wait(struct operation *op) {
    if (op->nature->kind == KIND_FILE) return -EAGAIN; // no event will come
    // A stream of events that bring nothing must not keep a cancelled call going.
    int error = goro_ctx_err(op->ctx);
    if (error) return error;
    struct machine *m = enter();
    spin_lock(&op->descriptor->lock);
    return take_readiness(m, op) ? 0 : failure(op);
}

void goro__operation_end(struct operation *op) {
    struct descriptor *d = op->descriptor;
    struct side *side = &d->sides[op->direction];
    if (op->direction == READING) race_acquire(IO_ORDER);
    struct machine *m = enter();
    spin_lock(&d->lock);
    if (op->left == LEFT_MORE || (op->left == LEFT_SHORT_READ && !d->short_read_drains)) {
        side->ready = true;
    }
    struct waiter *next = wait_queue_claim(&side->line);
    side->taken = next != NULL;
    if (unlikely(next)) {
        next->ok = true;
        struct goroutine *g = next->g;
        d->users--; // not the last, as g is one
        spin_unlock(&d->lock);
        goro__ready(m, g);
        leave(m);
        return;
    }
    goro__descriptor_release_locked(m, d);
}

long goro__operation_call_blocking(const struct operation *op, long number, long a, long b,
                                   long c) {
    const struct nature *nature = op->nature;
    // The call has the turn, so only another holder of the descriptor can spoil this answer.
    if (nature->kind != KIND_FILE &&
        !goro__events_now(nature->number, op->direction == READING ? POLLIN : POLLOUT)) {
        return -EAGAIN;
    }
    goro_blocking_begin();
    long result = SYSTEM_CALL(number, nature->transfer_number, a, b, c);
    goro_blocking_end();
    return result;
}
