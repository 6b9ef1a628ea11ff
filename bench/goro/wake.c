// Other ways to start goroutines, and waking many at once.
#include "harness.h"

#include <stdlib.h>

struct errand {
    goro_wg *group;
    size_t runs;
};

static void run_errand(void *arg) {
    struct errand *errand = arg;
    errand->runs++;
    goro_wg_done(errand->group);
}
GORO_FUNC(run_errand, void *);

// Go has one way to start a goroutine, which is the twin of all of these.
WORKLOAD(errands, "n=500000 batch=1000 options=0 named=0") {
    size_t batch = parameter("batch"), rounds = share(parameter("n"), batch);
    bool has_options = parameter("options");
    goro_options options = {.name = parameter("named") ? "errand" : NULL, .stack_size = 64 << 10};
    struct errand *errands = allocate(batch, sizeof *errands);
    goro_wg group = {0};
    start();
    for (size_t round = 0; round < rounds; round++) {
        goro_wg_add(&group, (ptrdiff_t)batch);
        for (size_t i = 0; i < batch; i++) {
            errands[i].group = &group;
            if (has_options) {
                expect(goro_go_with(&options, run_errand(&errands[i])), 0);
            } else {
                goro_go_fn(run_errand, &errands[i]);
            }
        }
        goro_wg_wait(&group);
    }
    finish(rounds * batch);
    for (size_t i = 0; i < batch; i++) {
        expect(errands[i].runs, rounds);
    }
    free(errands);
}
ROW(spawn_function, errands, "spawn through goro_go_fn");
ROW(spawn_options, errands, "spawn with a stack size", .settings = "options=1", .vary = "named=1");

WORKLOAD(close_channel, "n=1000000") {
    size_t n = parameter("n"), closed = 0;
    start();
    for (size_t i = 0; i < n; i++) {
        chan(goro_unit) done = goro_make(goro_unit, 0);
        goro_close(done);
        closed += !goro_recv_ok(done, NULL);
        goro_release(done);
    }
    finish(n);
    expect(closed, n);
}
ROW(close_channel, close_channel, "make, close and receive", .vary = "main_thread=1");

static void arrive_and_wait(goro_wg *arrived, recv_chan(goro_unit) gate) {
    goro_wg_done(arrived);
    expect(goro_recv_ok(gate, NULL), false);
}
GORO_FUNC(arrive_and_wait, goro_wg *, recv_chan(goro_unit));

static void gather_at(recv_chan(goro_unit) gate, goro_wg *group, size_t waiters) {
    goro_wg arrived = {0};
    goro_wg_add(&arrived, (ptrdiff_t)waiters);
    for (size_t i = 0; i < waiters; i++) {
        goro_wg_go(group, arrive_and_wait(&arrived, gate));
    }
    goro_wg_wait(&arrived);
}

WORKLOAD(wake_all, "n=200000 waiters=100 context=0") {
    size_t waiters = parameter("waiters"), rounds = share(parameter("n"), waiters);
    bool cancels = parameter("context");
    goro_wg group = {0};
    start();
    for (size_t round = 0; round < rounds; round++) {
        if (cancels) {
            goro_ctx *ctx = goro_with_cancel(NULL);
            gather_at(goro_ctx_done(ctx), &group, waiters);
            goro_ctx_end(ctx);
        } else {
            chan(goro_unit) gate = goro_make(goro_unit, 0);
            gather_at(gate, &group, waiters);
            goro_close(gate);
            goro_release(gate);
        }
        goro_wg_wait(&group);
    }
    finish(rounds * waiters);
}
ROW(wake_all, wake_all, "start 100 waiters and close, a waiter",
    .vary = "waiters=1,10,10000 context=1 main_thread=1");
