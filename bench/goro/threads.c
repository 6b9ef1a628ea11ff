// Goroutines that lock their threads or block them.
#include "harness.h"

#include <time.h>
#include <unistd.h>

WORKLOAD(thread_lock, "n=10000000") {
    size_t n = parameter("n");
    start();
    for (size_t i = 0; i < n; i++) {
        goro_lock_thread();
        goro_unlock_thread();
    }
    finish(n);
}
ROW(thread_lock, thread_lock, "lock and unlock the thread");

static void echo(recv_chan(size_t) in, send_chan(size_t) out) {
    goro_range(value, in) {
        goro_send(out, value);
    }
}
GORO_FUNC(echo, recv_chan(size_t), send_chan(size_t));

WORKLOAD(locked_trip, "n=5000") {
    size_t n = parameter("n"), sum = 0;
    chan(size_t) ping = goro_make(size_t, 0), pong = goro_make(size_t, 0);
    goro_defer_release(ping);
    goro_defer_release(pong);
    go(echo(ping, pong));
    goro_lock_thread();
    defer(goro_unlock_thread());
    pid_t thread = gettid();
    start();
    for (size_t i = 0; i < n; i++) {
        goro_send(ping, i);
        sum += goro_recv(pong);
    }
    finish(n);
    goro_close(ping);
    expect(sum, sum_below(n));
    expect(gettid(), thread);
}
ROW(locked_trip, locked_trip, "round trip from a locked goroutine");

static void block_repeatedly(size_t times, bool announces) {
    for (size_t i = 0; i < times; i++) {
        if (announces) goro_blocking_begin();
        expect(nanosleep(&(struct timespec){.tv_nsec = 200 * GORO_US}, NULL), 0);
        if (announces) goro_blocking_end();
    }
}
GORO_FUNC(block_repeatedly, size_t, bool);

// Go announces every system call.
WORKLOAD(blockers, "n=3000 goroutines=16 announces=1") {
    size_t goroutines = parameter("goroutines"), each = share(parameter("n"), goroutines);
    goro_wg group = {0};
    start();
    for (size_t i = 0; i < goroutines; i++) {
        goro_wg_go(&group, block_repeatedly(each, parameter("announces")));
    }
    goro_wg_wait(&group);
    finish(each * goroutines);
}
ROW(blockers, blockers, "16 block for 200 us at a time", .vary = "announces=0 goroutines=200");
