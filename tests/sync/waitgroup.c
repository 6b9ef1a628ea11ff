#include "support.h"

#include <string.h>

GORO_FUNC(goro_wg_add, goro_wg *, ptrdiff_t);

TEST(wg_wakes_every_waiter_at_zero_and_not_before) {
    goro_wg group = {0}, waiters = {0};
    for (int round = 0; round < 2; round++) {
        goro_wg_wait(&group);
        goro_wg_add(&group, 3);
        for (int i = 0; i < 4; i++) {
            goro_wg_go(&waiters, goro_wg_wait(&group));
        }
        await_parked("sync.WaitGroup.Wait", 4);
        goro_wg_add(&group, -2);
        await_parked("sync.WaitGroup.Wait", 4);
        goro_wg_done(&group);
        goro_wg_wait(&waiters);
    }
}

TEST_ONCE(wg_negative_counter_panics_and_does_no_harm) {
    goro_wg group = {0};
    for (int i = 0; i < 2; i++) {
        CHECK_PANICS(goro_wg_done(&group), "sync: negative WaitGroup counter");
        goro_wg_add(&group, 2);
        CHECK_PANICS(goro_wg_add(&group, -3), "sync: negative WaitGroup counter");
        CHECK_PANICS(goro_wg_add(&group, PTRDIFF_MAX), "sync: negative WaitGroup counter");
        CHECK_PANICS(goro_wg_add(&group, PTRDIFF_MIN), "sync: negative WaitGroup counter");
        goro_wg_add(&group, -2);
        goro_wg_wait(&group);
    }
}

TEST_PLAIN(wg_wait_gives_up_with_its_context) {
    goro_wg group = {0};
    goro_wg_add(&group, 1);
    goro_ctx *brief = goro_with_timeout(NULL, GORO_MS), *patient = goro_with_cancel(NULL);
    defer(goro_ctx_end(brief));
    defer(goro_ctx_end(patient));
    CHECK_EQ(goro_wg_wait_ctx(brief, &group), -ETIMEDOUT);
    go(goro_wg_done(&group));
    CHECK_EQ(goro_wg_wait_ctx(patient, &group), 0);
    goro_ctx_cancel(patient);
    CHECK_EQ(goro_wg_wait_ctx(patient, &group), -ECANCELED);
}

struct large {
    char text[200];
};

static void copy_large(struct large from, struct large *to) {
    *to = from;
}
GORO_FUNC(copy_large, struct large, struct large *);

static void sum_seven(long *sum, long a, long b, long c, long d, long e, long f, long g) {
    *sum = a + b + c + d + e + f + g;
}
GORO_FUNC(sum_seven, long *, long, long, long, long, long, long, long);

static bool ran_bare;

static void run_bare(void) {
    ran_bare = true;
}
GORO_FUNC(run_bare);

TEST_PLAIN(wg_go_copies_arguments_of_any_size) {
    goro_wg group = {0};
    struct large from = {"before"}, to;
    long sum = 0;
    goro_wg_go(&group, copy_large(from, &to));
    strcpy(from.text, "after");
    goro_wg_go(&group, sum_seven(&sum, 1, 2, 4, 8, 16, 32, 64));
    goro_wg_go(&group, run_bare());
    goro_wg_wait(&group);
    CHECK_STR(to.text, "before");
    CHECK_EQ(sum, 127);
    CHECK(ran_bare);
}

static void check_alignment(void *args) {
    CHECK_EQ((uintptr_t)args % 256, 0);
    CHECK_STR(args, "aligned");
}

TEST_ONCE(wg_spawn_aligns_arguments_as_asked) {
    static const goro_func func = {check_alignment, NULL, "check_alignment", 8, 256};
    goro_wg group = {0};
    goro_wg_spawn(&group, &func, "aligned", GORO__SITE);
    goro_wg_wait(&group);
}

static void mark(void *flag) {
    *(bool *)flag = true;
}

static void hold_until_closed(goro_ctx *ctx, recv_chan(int) gate) {
    (void)ctx;
    goro_recv(gate);
}
GORO_FUNC(hold_until_closed, goro_ctx *, recv_chan(int));

TEST(wg_go_holds_counted_arguments_until_just_before_the_wait_ends) {
    static const goro_ctx_key key = {.destroy = mark};
    bool freed = false;
    goro_wg group = {0};
    chan(int) gate = goro_make(int, 0);
    goro_defer_release(gate);
    goro_ctx *ctx = goro_with_value(NULL, &key, &freed);
    goro_wg_go(&group, hold_until_closed(ctx, gate));
    goro_release(ctx);
    CHECK(!freed);
    goro_close(gate);
    goro_wg_wait(&group);
    CHECK(freed);
}

static void give_up(void) {
    goro_panic("no way on");
}
GORO_FUNC(give_up);

CHILD(member_panics) {
    goro_wg group = {0};
    goro_wg_go(&group, give_up());
    goro_wg_wait(&group);
}

TEST_PLAIN(wg_go_panic_ends_the_process_and_names_the_function) {
    struct outcome outcome = RUN_CHILD(member_panics);
    CHECK_CONTAINS(outcome.output, "panic: no way on");
    CHECK_CONTAINS(outcome.output, "give_up");
    CHECK_EQ(outcome.status, 2);
}

static void fill_slot(int *slot, uint64_t random) {
    dawdle(&random);
    *slot = 1;
}
GORO_FUNC(fill_slot, int *, uint64_t);

static void fan_out(void *unused, uint64_t *random) {
    (void)unused;
    goro_wg group = {0};
    int slots[150] = {0};
    unsigned count = draw(random, draw(random, 8) ? 4 : 150);
    for (unsigned i = 0; i < count; i++) {
        goro_wg_go(&group, fill_slot(&slots[i], *random + (uint64_t)i * 0x9e3779b97f4a7c15U));
    }
    goro_ctx *ctx = impatient_context(random);
    defer(goro_ctx_end(ctx));
    if (goro_wg_wait_ctx(ctx, &group) != 0) goro_wg_wait(&group);
    for (unsigned i = 0; i < count; i++) {
        CHECK_EQ(slots[i], 1);
    }
}

TEST(wg_waits_for_all_under_stress) {
    stress(4, 2, fan_out, NULL);
}

static void add_one(void *group) {
    goro_wg_add(group, 1);
}

static void finish_after_some_use(void *group) {
    for (size_t uses = test_random_below(2) * MANY_USES; uses > 0; uses--) {
        goro_wg_add(group, 1);
        goro_wg_done(group);
    }
    goro_wg_done(group);
}

static void wait_for(void *group) {
    goro_wg_wait(group);
}

TEST(wg_may_be_freed_when_the_wait_returns) {
    check_free_at_once(add_one, finish_after_some_use, wait_for);
}
