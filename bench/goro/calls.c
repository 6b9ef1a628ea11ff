// Single calls that have no need to wait, each in a loop of its own.
#include "harness.h"

#include <sys/syscall.h>
#include <unistd.h>

// Times n evaluations of a condition, which must hold each time.
#define TIME_EACH(...) \
    do { \
        size_t n = parameter("n"), held = 0; \
        start(); \
        for (size_t i = 0; i < n; i++) { \
            if (__VA_ARGS__) held++; \
        } \
        finish(n); \
        expect(held, n); \
    } while (0)

WORKLOAD(clock, "n=2000000") {
    int64_t origin = goro_now();
    TIME_EACH(goro_now() >= origin);
}
ROW(clock, clock, "read the clock");

WORKLOAD(census, "n=5000000") {
    TIME_EACH(goro_count() == 1);
}
ROW(census, census, "count the goroutines");

WORKLOAD(maxprocs, "n=5000000") {
    TIME_EACH(goro_maxprocs(0) > 0);
}
ROW(maxprocs, maxprocs, "ask for GOMAXPROCS");

WORKLOAD(length, "n=20000000") {
    chan(int) channel = goro_make(int, 2);
    goro_defer_release(channel);
    goro_send(channel, 1);
    TIME_EACH(goro_len(channel) + 1 == goro_cap(channel));
}
ROW(length, length, "a channel's length and capacity");

WORKLOAD(own_buffer, "n=3000000") {
    chan(size_t) channel = goro_make(size_t, 1);
    goro_defer_release(channel);
    TIME_EACH((goro_send(channel, i), goro_recv(channel) == i));
}
ROW(own_buffer, own_buffer, "send and receive in one goroutine", .vary = "main_thread=1");

WORKLOAD(closed_receive, "n=5000000") {
    chan(int) channel = goro_make(int, 0);
    goro_defer_release(channel);
    goro_close(channel);
    TIME_EACH(!goro_recv_ok(channel, NULL));
}
ROW(closed_receive, closed_receive, "receive from a closed channel", .vary = "main_thread=1");

static bool offer(send_chan(size_t) channel, size_t value) {
    bool sent = true;
    goro_select {
        on_send(channel, value) {}
        on_default {
            sent = false;
        }
    } goro_end;
    return sent;
}

WORKLOAD(try_send, "n=3000000") {
    chan(size_t) channel = goro_make(size_t, 1);
    goro_defer_release(channel);
    TIME_EACH(offer(channel, i) && !offer(channel, 0) && goro_recv(channel) == i);
}
ROW(try_send, try_send, "offer to a channel with room, then full");

WORKLOAD(try_lock, "n=5000000") {
    goro_mutex lock = {0};
    TIME_EACH(goro_mutex_trylock(&lock) && (goro_mutex_unlock(&lock), true));
}
ROW(try_lock, try_lock, "mutex, try and unlock", .vary = "main_thread=1");

WORKLOAD(try_read_lock, "n=5000000") {
    goro_rwmutex lock = {0};
    TIME_EACH(goro_rwmutex_tryrlock(&lock) && (goro_rwmutex_runlock(&lock), true));
}
ROW(try_read_lock, try_read_lock, "rwmutex, try to read and unlock");

// Go's mutex takes no context, so its twin selects on a channel of one slot.
WORKLOAD(lock_context, "n=1500000") {
    goro_ctx *ctx = goro_with_cancel(NULL);
    defer(goro_ctx_end(ctx));
    goro_mutex lock = {0};
    TIME_EACH(goro_mutex_lock_ctx(ctx, &lock) == 0 && (goro_mutex_unlock(&lock), true));
}
ROW(lock_context, lock_context, "mutex, lock with a context and unlock");

WORKLOAD(signal_nobody, "n=20000000") {
    goro_cond cond = {0};
    goro_wg group = {0};
    size_t n = parameter("n");
    start();
    for (size_t i = 0; i < n; i++) {
        goro_cond_signal(&cond);
        goro_wg_wait(&group); // would deadlock if it waited
    }
    finish(n);
}
ROW(signal_nobody, signal_nobody, "signal to nobody, wait for an empty group");

WORKLOAD(context_err, "n=20000000") {
    goro_ctx *ctx = goro_with_timeout(NULL, GORO_HOUR);
    defer(goro_ctx_end(ctx));
    TIME_EACH(goro_ctx_err(ctx) == 0);
}
ROW(context_err, context_err, "ask a context for its error");

WORKLOAD(context_ask, "n=3000000") {
    goro_ctx *ctx = goro_with_timeout(NULL, GORO_HOUR);
    defer(goro_ctx_end(ctx));
    goro_ctx_cancel_cause(ctx, -EIO);
    TIME_EACH(goro_ctx_deadline(ctx, NULL) && goro_ctx_done(ctx) && goro_ctx_cause(ctx) == -EIO);
}
ROW(context_ask, context_ask, "ask for its deadline, channel and cause");

static bool outlives(goro_ctx *parent) {
    goro_ctx *ctx = goro_without_cancel(parent);
    bool alive = goro_ctx_err(ctx) == 0;
    goro_release(ctx);
    return alive;
}

WORKLOAD(context_detach, "n=3000000") {
    goro_ctx *ctx = goro_with_cancel(NULL);
    defer(goro_ctx_end(ctx));
    goro_ctx_cancel(ctx);
    TIME_EACH(outlives(ctx));
}
ROW(context_detach, context_detach, "context without cancellation");

// Go has no local storage, so its twin looks in a context, as Go programs do.
WORKLOAD(local, "n=10000000") {
    static const goro_local key;
    static int value;
    expect(goro_local_set(&key, &value), 0);
    TIME_EACH(goro_local_get(&key) == &value);
}
ROW(local, local, "read a goroutine's local value", .vary = "main_thread=1");

static long announced_call(void) {
    goro_blocking_begin();
    long result = syscall(SYS_getpid);
    goro_blocking_end();
    return result;
}

WORKLOAD(announced, "n=1000000") {
    long self = getpid();
    TIME_EACH(announced_call() == self);
}
ROW(announced, announced, "a system call, announced as blocking");

static bool ticks(goro_timer timer) {
    return !goro_timer_reset(timer, 1) && goro_recv(timer) > 0;
}

WORKLOAD(timer_fire, "n=300000") {
    goro_timer timer = goro_timer_new(0);
    goro_defer_release(timer);
    goro_recv(timer);
    TIME_EACH(ticks(timer));
}
ROW(timer_fire, timer_fire, "set a timer to 1 ns, and receive");

static void too_soon(void) {
    fail("a stopped timer made its call");
}
GORO_FUNC(too_soon);

static bool stop_and_release(goro_timer timer) {
    bool stopped = goro_timer_stop(timer);
    goro_release(timer);
    return stopped;
}

WORKLOAD(after_func_stop, "n=700000") {
    TIME_EACH(stop_and_release(goro_after_func(GORO_MINUTE, too_soon())));
}
ROW(after_func_stop, after_func_stop, "AfterFunc, then stop");
