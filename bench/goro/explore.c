// Deterministic runs, which Go has no twin of.
#include "harness.h"

static void deposit(goro_mutex *lock, int *balance, send_chan(int) done) {
    goro_mutex_lock(lock);
    ++*balance;
    goro_mutex_unlock(lock);
    goro_send(done, 1);
}
GORO_FUNC(deposit, goro_mutex *, int *, send_chan(int));

static void three_deposits(void *total) {
    goro_mutex lock = {0};
    int balance = 0;
    chan(int) done = goro_make(int, 0);
    goro_defer_release(done);
    for (int i = 0; i < 3; i++) {
        go(deposit(&lock, &balance, done));
    }
    for (int i = 0; i < 3; i++) {
        goro_recv(done);
    }
    goro_sleep(GORO_HOUR);
    *(size_t *)total += (size_t)balance;
}

WORKLOAD(explore, "n=30000") {
    goro_explore_options options = {.seeds = parameter("n")};
    size_t total = 0;
    start();
    expect(goro_explore(&options, three_deposits, &total, NULL), 0);
    finish(options.seeds);
    expect(total, 3 * options.seeds);
}
ROW(explore, explore, "explore a schedule of 4 goroutines", .goal = "<50000", .fixed = true);
