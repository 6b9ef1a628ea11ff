// The wait group. It has waiters only while its counter is above 0.
#include "sync/guard.h"

#include <goro/waitgroup.h>

struct wait_group {
    struct biased_lock guard;
    ptrdiff_t count;
    struct list waiters;
};

DEFINE_OPAQUE(group_of, goro_wg, struct wait_group);

// An overflow comes out negative.
static inline ptrdiff_t count_after(const struct wait_group *group, ptrdiff_t delta) {
    return (ptrdiff_t)((size_t)group->count + (size_t)delta);
}

static NOINLINE void add_slowly(struct wait_group *group, ptrdiff_t delta) {
    if (delta < 0) race_release(group);
    struct machine *m = enter_guard(&group->guard);
    ptrdiff_t count = count_after(group, delta);
    struct list woken = {0};
    if (count >= 0) group->count = count;
    if (count == 0) wait_queue_claim_all(&group->waiters, &woken);
    leave_guard_and_ready(m, &group->guard, &woken);
    if (count < 0) goro_panic("sync: negative WaitGroup counter");
}

static ALWAYS_INLINE void add(struct wait_group *group, ptrdiff_t delta) {
    struct machine *m = races_are_watched() ? NULL : enter_biased(&group->guard);
    if (likely(m)) {
        ptrdiff_t count = count_after(group, delta);
        bool simple = count > 0 || (count == 0 && !group->waiters.first);
        if (likely(simple)) group->count = count;
        leave(m);
        if (likely(simple)) return;
    }
    add_slowly(group, delta);
}

void goro_wg_add(goro_wg *group, ptrdiff_t delta) {
    add(group_of(group), delta);
}

void goro_wg_done(goro_wg *group) {
    add(group_of(group), -1);
}

// Even at 0 this takes the guard, which the last goro_wg_done may not have let go of yet.
static bool wait_for_zero(goro_ctx *ctx, struct wait_group *group) {
    struct machine *m = enter_guard(&group->guard);
    struct waiter self;
    bool reached = group->count == 0;
    if (!reached && join_queue_and_park(&m, ctx, "sync.WaitGroup.Wait", &group->guard,
                                        &group->waiters, wait_record(m->g, &self))) {
        reached = true;
    } else {
        biased_unlock(m, &group->guard);
    }
    leave(m);
    if (reached) race_acquire(group);
    return reached;
}

void goro_wg_wait(goro_wg *group) {
    wait_for_zero(NULL, group_of(group));
}

int goro_wg_wait_ctx(goro_ctx *ctx, goro_wg *group) {
    return !goro_ctx_err(ctx) && wait_for_zero(ctx, group_of(group)) ? 0 : goro_ctx_err(ctx);
}
