// Starting, stopping and firing timers.
#include "harness.h"

#include <stdlib.h>

WORKLOAD(timer, "n=300000 pending=1") {
    size_t pending = parameter("pending"), rounds = share(parameter("n"), pending), stopped = 0;
    goro_timer *timers = allocate(pending, sizeof *timers);
    start();
    for (size_t round = 0; round < rounds; round++) {
        for (size_t i = 0; i < pending; i++) {
            timers[i] = goro_timer_new(GORO_MINUTE + (goro_duration)(i * 7919 % 60000) * GORO_MS);
        }
        for (size_t i = 0; i < pending; i++) {
            stopped += goro_timer_stop(timers[i]);
            goro_release(timers[i]);
        }
    }
    finish(rounds * pending);
    expect(stopped, rounds * pending);
    free(timers);
}
ROW(timer, timer, "make a timer, then stop it", .goal = "1x",
    .vary = "pending=1000,1000000 main_thread=1");
ROW(timer_million, timer, "make and stop a timer, a million pending", .goal = "1x",
    .settings = "n=1000000 pending=1000000", .slow = true);

WORKLOAD(timer_reset, "n=1000000 sooner=0") {
    size_t n = parameter("n"), pending = 0;
    goro_duration step = (goro_duration)parameter("sooner") * GORO_US;
    goro_timer timer = goro_timer_new(GORO_MINUTE);
    goro_defer_release(timer);
    start();
    for (size_t i = 0; i < n; i++) {
        pending += goro_timer_reset(timer, GORO_HOUR - (goro_duration)i * step);
    }
    finish(n);
    expect(pending, n);
}
ROW(timer_reset, timer_reset, "put off a pending timer", .goal = "1x", .vary = "main_thread=1");
ROW(timer_sooner, timer_reset, "bring a pending timer forward", .goal = "1x",
    .settings = "sooner=1");

WORKLOAD(after_func, "n=100000") {
    size_t n = parameter("n");
    goro_wg calls = {0};
    goro_wg_add(&calls, (ptrdiff_t)n);
    start();
    for (size_t i = 0; i < n; i++) {
        goro_go_after(GORO_MS, goro_wg_done(&calls));
    }
    goro_wg_wait(&calls);
    finish(n);
}
ROW(after_func, after_func, "AfterFunc, 1 ms, run", .goal = "1x", .fixed = true);

static void take_ticks(void *count) {
    goro_timer ticker = goro_ticker_new(10 * GORO_MS);
    goro_defer_release(ticker);
    int64_t last = 0;
    for (size_t left = *(size_t *)count; left > 0; left--) {
        int64_t tick = goro_recv(ticker);
        expect(tick > last, true);
        last = tick;
    }
}

// The load is light, and the figure is CPU time, because Go all but stops once firing every ticker
// takes longer than their period.
WORKLOAD(tickers, "n=5000 ticks=10") {
    size_t n = parameter("n"), ticks = parameter("ticks");
    goro_wg group = {0};
    start();
    for (size_t i = 0; i < n; i++) {
        launch(&group, false, take_ticks, &ticks);
    }
    goro_wg_wait(&group);
    struct interval interval = stop();
    report("cpu_time", interval.nanoseconds * interval.cpu_percent / 100 / (double)(n * ticks),
           "ns");
}
ROW(tickers, tickers, "5,000 tickers of 10 ms, CPU for a tick", .goal = "1x", .fixed = true);
