// The weighted semaphore. The first waiter asks for more than is free, except while a cancelled one
// has yet to withdraw. A waiter is woken with its weight already taken.
#include "sync/guard.h"

#include <goro/semaphore.h>

struct semaphore {
    struct biased_lock guard;
    int64_t held;
    struct list waiters;
};

struct request {
    struct waiter waiter;
    int64_t weight;
};

DEFINE_OPAQUE(state_of, goro_semaphore, struct semaphore);

static void check_weight(int64_t weight) {
    if (unlikely(weight < 0)) goro_panic("semaphore: negative weight");
}

static bool fits(goro_semaphore *semaphore, int64_t weight) {
    return weight <= semaphore->size - state_of(semaphore)->held;
}

static bool try_take(goro_semaphore *semaphore, int64_t weight) {
    struct semaphore *state = state_of(semaphore);
    if (state->waiters.first || !fits(semaphore, weight)) return false;
    state->held += weight;
    return true;
}

static void serve_waiters(goro_semaphore *semaphore, struct list *woken) {
    struct semaphore *state = state_of(semaphore);
    while (state->waiters.first) {
        struct request *first = CONTAINER_OF(state->waiters.first, struct request, waiter.link);
        if (!fits(semaphore, first->weight)) return;
        wait_queue_withdraw(&state->waiters, &first->waiter);
        if (waiter_claim(&first->waiter)) {
            state->held += first->weight;
            list_append(woken, &first->waiter.link);
        }
    }
}

// Called with the guard held, and returns outside the door.
static NOINLINE bool wait_for_weight(struct machine *m, goro_ctx *ctx, goro_semaphore *semaphore,
                                     int64_t weight) {
    struct semaphore *state = state_of(semaphore);
    struct request local;
    struct request *self = wait_record(m->g, &local);
    self->weight = weight;
    struct list never_served = {0};
    struct list *queue = weight <= semaphore->size ? &state->waiters : &never_served;
    if (join_queue_and_park(&m, ctx, "semacquire", &state->guard, queue, &self->waiter)) {
        leave(m);
        return true;
    }
    // This request may have been holding up smaller ones.
    struct list woken = {0};
    serve_waiters(semaphore, &woken);
    leave_guard_and_ready(m, &state->guard, &woken);
    return false;
}

int goro_semaphore_acquire(goro_ctx *ctx, goro_semaphore *semaphore, int64_t weight) {
    check_weight(weight);
    if (ctx && goro_ctx_err(ctx)) return goro_ctx_err(ctx);
    struct semaphore *state = state_of(semaphore);
    struct machine *m = enter_guard(&state->guard);
    if (likely(try_take(semaphore, weight))) {
        leave_guard(m, &state->guard);
    } else if (!wait_for_weight(m, ctx, semaphore, weight)) {
        return goro_ctx_err(ctx);
    }
    race_acquire(state);
    return 0;
}

bool goro_semaphore_tryacquire(goro_semaphore *semaphore, int64_t weight) {
    check_weight(weight);
    struct semaphore *state = state_of(semaphore);
    struct machine *m = enter_guard(&state->guard);
    bool taken = try_take(semaphore, weight);
    leave_guard(m, &state->guard);
    if (taken) race_acquire(state);
    return taken;
}

void goro_semaphore_release(goro_semaphore *semaphore, int64_t weight) {
    check_weight(weight);
    struct semaphore *state = state_of(semaphore);
    race_release(state);
    struct machine *m = enter_guard(&state->guard);
    struct list woken = {0};
    bool was_held = weight <= state->held;
    if (was_held) {
        state->held -= weight;
        serve_waiters(semaphore, &woken);
    }
    leave_guard_and_ready(m, &state->guard, &woken);
    if (!was_held) goro_panic("semaphore: released more than held");
}
