// Timers that are stopped as they fire, and trees of contexts that are cancelled as they grow.
#include "soak.h"

enum { ACTORS = 4, STEPS = 20, DEPTH = 4 };

static void use_timer(struct actor *self) {
    goro_timer timer = goro_timer_new(actor_moment(self));
    goro_defer_release(timer);
    actor_dawdle(self);
    goro_duration delay = actor_moment(self);
    int64_t due = goro_now() + delay;
    CHECK(goro_timer_reset(timer, delay));
    CHECK(goro_recv(timer) >= due && goro_now() >= due);
    CHECK(!goro_timer_stop(timer));
}

static void use_ticker(struct actor *self) {
    goro_duration period = 20 * GORO_US + actor_moment(self);
    goro_timer ticker = goro_ticker_new(period);
    goro_defer_release(ticker);
    int64_t first = goro_recv(ticker), second = goro_recv(ticker);
    CHECK(second > first && goro_now() >= second);
}

// The call is made exactly if the stop fails; a wrong one would panic on the closed channel.
static void use_call(struct actor *self) {
    chan(goro_unit) called = goro_make(goro_unit, 0);
    goro_defer_release(called);
    goro_timer timer = goro_after_func(actor_moment(self), notify(called));
    goro_defer_release(timer);
    goro_sleep(actor_moment(self));
    if (!goro_timer_stop(timer)) await_notices(called, 1);
    goro_close(called);
}

static void use_timers(struct actor *self) {
    static void (*const uses[])(struct actor *) = {use_timer, use_ticker, use_call};
    for (int step = 0; step < STEPS; step++) {
        uses[actor_random(self, LENGTH(uses))](self);
    }
}

static void run_timers(void) {
    run_actors(ACTORS, use_timers, NULL);
}

const struct scenario timers = {"timers", run_timers};

enum { CAUSE = 77 };
static const goro_ctx_key owner = {0};

static void descend(struct actor *self, goro_ctx *parent, int depth) {
    bool expires = actor_random(self, 8) == 0;
    int64_t deadline = goro_now() + actor_moment(self);
    goro_ctx *ctx = expires ? goro_with_deadline(parent, deadline) : goro_with_cancel(parent);
    goro_defer(goro_ctx_end(ctx));
    chan(goro_unit) hooked = goro_make(goro_unit, 0);
    goro_defer_release(hooked);
    goro_go_when_done(ctx, notify(hooked));
    actor_dawdle(self);
    if (depth > 0) descend(self, ctx, depth - 1);

    await_notices(hooked, 1);
    CHECK(!goro_recv_ok(goro_ctx_done(ctx), NULL));
    CHECK_EQ(goro_ctx_value(ctx, &owner), self);
    if (goro_ctx_err(ctx) == -ETIMEDOUT) {
        CHECK(goro_ctx_deadline(ctx, &deadline) && goro_now() >= deadline);
    } else {
        CHECK_EQ(goro_ctx_err(ctx), -ECANCELED);
        CHECK_EQ(goro_ctx_cause(ctx), CAUSE);
    }
}

static void grow_branch(struct actor *self) {
    goro_ctx *ctx = goro_with_value(self->shared, &owner, self);
    goro_defer_release(ctx);
    descend(self, ctx, DEPTH);
}

static void run_tree(void) {
    goro_ctx *root = goro_with_cancel(NULL);
    goro_defer_release(root);
    goro_go_after((goro_duration)test_random_below(200 * GORO_US),
                  goro_ctx_cancel_cause(root, CAUSE));
    run_actors(ACTORS, grow_branch, root);
}

const struct scenario contexts = {"contexts", run_tree};
