// Timers, contexts and groups.
#include "program.h"

#define AN_HOUR (3600 * GORO_SECOND)

static goro_timer timer;
static goro_ctx *child;

static void await_error(goro_ctx *ctx) {
    while (!goro_ctx_err(ctx)) {
        settle();
    }
}

static void read_and_tell(void) {
    read_shared();
    goro_send(one_slot, 1);
}
GORO_FUNC(read_and_tell);

// clang-format off
EDGE(timer_reset, timer = goro_timer_new(AN_HOUR), goro_timer_reset(timer, GORO_MS), goro_recv(timer))
EDGE(cancel_closes_done, , goro_ctx_cancel(context), goro_recv(goro_ctx_done(context)))
EDGE(cancel_sets_the_error, , goro_ctx_cancel(context), await_error(context))
EDGE(cancel_reaches_a_child, child = goro_with_cancel(context), goro_ctx_cancel(context), (await_error(child), goro_release(child)))

NO_EDGE(two_sleeps, , settle(), settle())
NO_EDGE(two_children_of_a_context, , goro_ctx_end(goro_with_cancel(context)), goro_ctx_end(goro_with_cancel(context)))
NO_EDGE(two_timers, , goro_release(goro_timer_new(0)), goro_release(goro_timer_new(0)))
// clang-format on

PAIR(after_func) {
    write_unless_racy();
    goro_go_after(GORO_MS, read_and_tell());
    write_if_racy();
    goro_recv(one_slot);
}

PAIR(context_hook) {
    goro_go_when_done(context, read_and_tell());
    write_unless_racy();
    goro_ctx_cancel(context);
    write_if_racy();
    goro_recv(one_slot);
}

static int write_as_task(goro_ctx *ctx, void *unused) {
    (void)ctx, (void)unused;
    write_shared();
    return 0;
}

static int read_as_task(goro_ctx *ctx, void *unused) {
    (void)ctx, (void)unused;
    read_shared();
    return 0;
}

PAIR(group_wait) {
    goro_group *group = goro_group_new(context, 0);
    goro_group_go_fn(group, write_as_task, NULL);
    if (!racy) REQUIRE(goro_group_wait(group) == 0);
    read_shared();
    goro_group_end(group);
}

PAIR(group_limit) {
    goro_group *group = goro_group_new(context, racy ? 2 : 1);
    goro_group_go_fn(group, write_as_task, NULL);
    goro_group_go_fn(group, read_as_task, NULL);
    REQUIRE(goro_group_wait(group) == 0);
    goro_group_end(group);
}

static int fill_cell(goro_ctx *ctx, int64_t index, void *cells) {
    (void)ctx;
    ((long *)cells)[index] = index;
    if (index == 0) write_shared();
    if (index == 0 && racy) reach(1);
    if (index == 63 && racy) read_shared();
    if (index == 63) pass(1);
    return 0;
}

PAIR(parallel_for) {
    long cells[64];
    REQUIRE(goro_parallel_for(context, 0, 64, 4, fill_cell, cells) == 0);
    REQUIRE(cells[63] == 63);
    read_shared();
}

static goro_flight flight = {.result_size = 37};

static int compute(void *unused, void *result) {
    (void)unused;
    settle();
    memset(result, 'x', flight.result_size);
    return 0;
}

static void ask(void) {
    char result[37];
    REQUIRE(goro_flight_do(NULL, &flight, "key", compute, NULL, result) == 0);
    REQUIRE(result[36] == 'x');
}

CORRECT(shared_flight) {
    crowd(5, ask);
}

static const goro_ctx_key key = {free};

static void read_value(goro_ctx *ctx) {
    goro_recv(goro_ctx_done(ctx));
    REQUIRE(*(long *)goro_ctx_value(ctx, &key) == 0);
}
GORO_FUNC(read_value, goro_ctx *);

CORRECT(last_holder_destroys_a_value) {
    goro_ctx *bound = goro_with_value(NULL, &key, calloc(1, sizeof(long)));
    for (int i = 0; i < 4; i++) {
        goro_ctx *timed = goro_with_timeout(bound, GORO_MS);
        go(read_value(timed));
        go(read_value(timed));
        goro_release(timed);
    }
    goro_release(bound);
}

CORRECT(last_holder_frees_a_call) {
    write_shared();
    goro_timer call = goro_after_func(0, read_and_tell());
    goro_hook *hook = goro_ctx_after_func(context, read_and_tell());
    goro_ctx_cancel(context);
    goro_recv(one_slot);
    goro_recv(one_slot);
    settle();
    goro_release(call);
    REQUIRE(!goro_hook_stop(hook));
}
