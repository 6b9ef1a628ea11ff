#include "support.h"

GORO_FUNC(goro_cond_wait, goro_cond *, goro_mutex *);
GORO_FUNC(goro_cond_wait_rwmutex, goro_ctx *, goro_cond *, goro_rwmutex *);

struct monitor {
    goro_mutex mutex;
    goro_cond cond;
    int tokens; // guarded by mutex
};

static void report_wake(goro_ctx *ctx, struct monitor *monitor, send_chan(int) wakes, int number) {
    goro_mutex_lock(&monitor->mutex);
    int error = goro_cond_wait_ctx(ctx, &monitor->cond, &monitor->mutex);
    CHECK(!goro_mutex_trylock(&monitor->mutex));
    goro_mutex_unlock(&monitor->mutex);
    goro_send(wakes, error ? error : number);
}
GORO_FUNC(report_wake, goro_ctx *, struct monitor *, send_chan(int), int);

TEST(cond_signal_wakes_the_oldest_and_broadcast_the_rest) {
    struct monitor monitor = {0};
    chan(int) wakes = goro_make(int, 0);
    goro_defer_release(wakes);
    goro_ctx *ctx = goro_with_cancel(NULL);
    defer(goro_ctx_end(ctx));
    goro_cond_signal(&monitor.cond); // these two are not remembered
    goro_cond_broadcast(&monitor.cond);
    for (int i = 0; i < 5; i++) {
        go(report_wake(i == 0 ? ctx : NULL, &monitor, wakes, i));
        await_parked("sync.Cond.Wait", (size_t)i + 1);
    }
    goro_ctx_cancel(ctx);
    goro_cond_signal(&monitor.cond);
    CHECK_EQ(goro_recv(wakes) + goro_recv(wakes), 1 - ECANCELED);
    goro_cond_signal(&monitor.cond);
    CHECK_EQ(goro_recv(wakes), 2);
    await_parked("sync.Cond.Wait", 2);
    goro_cond_broadcast(&monitor.cond);
    CHECK_EQ(goro_recv(wakes) + goro_recv(wakes), 3 + 4);
}

TEST_PLAIN(cond_wait_that_gives_up_has_the_mutex) {
    struct monitor monitor = {0};
    goro_ctx *ctx = goro_with_timeout(NULL, GORO_MS);
    defer(goro_ctx_end(ctx));
    goro_mutex_lock(&monitor.mutex);
    for (int i = 0; i < 2; i++) {
        CHECK_EQ(goro_cond_wait_ctx(ctx, &monitor.cond, &monitor.mutex), -ETIMEDOUT);
        CHECK(!goro_mutex_trylock(&monitor.mutex));
    }
}

TEST_ONCE(cond_wait_without_the_lock_panics_and_leaves_no_waiter) {
    goro_cond cond = {0};
    CHECK_PANICS(goro_cond_wait(&cond, &(goro_mutex){0}), "sync: unlock of unlocked mutex");
    CHECK_PANICS(goro_cond_wait_rwmutex(NULL, &cond, &(goro_rwmutex){0}), "unlocked RWMutex");
    goro_cond_broadcast(&cond);
}

struct board {
    goro_rwmutex lock;
    goro_cond cond;
    bool posted;
};

static void await_post(struct board *board, bool writing) {
    (writing ? goro_rwmutex_lock : goro_rwmutex_rlock)(&board->lock);
    CHECK_EQ(goro_cond_wait_rwmutex(NULL, &board->cond, &board->lock), 0);
    CHECK(board->posted);
    (writing ? goro_rwmutex_unlock : goro_rwmutex_runlock)(&board->lock);
}
GORO_FUNC(await_post, struct board *, bool);

TEST(cond_gives_an_rwmutex_back_as_it_was_held) {
    struct board board = {0};
    goro_wg group = {0};
    for (int i = 0; i < 60; i++) {
        goro_wg_go(&group, await_post(&board, i % 25 == 0));
    }
    await_parked("sync.Cond.Wait", 60);
    goro_rwmutex_lock(&board.lock);
    board.posted = true;
    goro_cond_broadcast(&board.cond);
    goro_rwmutex_unlock(&board.lock);
    goro_wg_wait(&group);
    CHECK(goro_rwmutex_trylock(&board.lock));
}

// A signal that went to a waiter that gave up would leave the others asleep beside a token.
static void borrow_token(void *shared, uint64_t *random) {
    struct monitor *monitor = shared;
    goro_ctx *ctx = impatient_context(random);
    defer(goro_ctx_end(ctx));
    int error = 0;
    goro_mutex_lock(&monitor->mutex);
    while (monitor->tokens == 0 && !error) {
        error = goro_cond_wait_ctx(ctx, &monitor->cond, &monitor->mutex);
    }
    if (!error) monitor->tokens--;
    goro_mutex_unlock(&monitor->mutex);
    if (error) return;

    if (draw(random, 2)) goro_yield();
    dawdle(random);
    goro_mutex_lock(&monitor->mutex);
    CHECK_EQ(++monitor->tokens, 1);
    goro_mutex_unlock(&monitor->mutex);
    (draw(random, 16) ? goro_cond_signal : goro_cond_broadcast)(&monitor->cond);
}

TEST(cond_loses_no_signal_under_stress) {
    struct monitor monitor = {.tokens = 1};
    stress(6, 2, borrow_token, &monitor);
    CHECK_EQ(monitor.tokens, 1);
}

static void lock_monitor(void *monitor) {
    goro_mutex_lock(&((struct monitor *)monitor)->mutex);
}

static void signal_after_unlock(void *arg) {
    struct monitor *monitor = arg;
    goro_mutex_lock(&monitor->mutex);
    goro_mutex_unlock(&monitor->mutex);
    (test_random_below(2) ? goro_cond_signal : goro_cond_broadcast)(&monitor->cond);
}

static void wait_in_monitor(void *arg) {
    struct monitor *monitor = arg;
    goro_cond_wait(&monitor->cond, &monitor->mutex);
}

TEST(cond_may_be_freed_when_the_wait_returns) {
    check_free_at_once(lock_monitor, signal_after_unlock, wait_in_monitor);
}
