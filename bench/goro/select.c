// One goroutine merges several channels, each with its own sender.
#include "harness.h"

#include <stdlib.h>

typedef uint64_t receiver(chan(uint64_t) const *sources, size_t n);

static void send_below(send_chan(uint64_t) out, size_t limit) {
    for (size_t i = 0; i < limit; i++) {
        goro_send(out, i);
    }
}
GORO_FUNC(send_below, send_chan(uint64_t), size_t);

static void merge(size_t count, receiver *receive) {
    size_t each = share(parameter("n"), count);
    chan(uint64_t) *sources = allocate(count, sizeof *sources);
    for (size_t i = 0; i < count; i++) {
        sources[i] = goro_make(uint64_t, parameter("capacity"));
    }
    start();
    for (size_t i = 0; i < count; i++) {
        go(send_below(sources[i], each));
    }
    uint64_t sum = receive(sources, each * count);
    finish(each * count);
    expect(sum, count * sum_below(each));
    for (size_t i = 0; i < count; i++) {
        goro_release(sources[i]);
    }
    free(sources);
}

static uint64_t receive_from_four(chan(uint64_t) const *sources, size_t n) {
    uint64_t sum = 0;
    for (; n > 0; n--) {
        goro_select {
            on_recv(sources[0], value) {
                sum += value;
            }
            on_recv(sources[1], value) {
                sum += value;
            }
            on_recv(sources[2], value) {
                sum += value;
            }
            on_recv(sources[3], value) {
                sum += value;
            }
        } goro_end;
    }
    return sum;
}

WORKLOAD(select_four, "n=2000000 capacity=128") {
    merge(4, receive_from_four);
}
ROW(select, select_four, "select over 4 buffered channels", .goal = "4x");
ROW(select_unbuffered, select_four, "select over 4 unbuffered channels",
    .settings = "n=500000 capacity=0");

static uint64_t receive_with_timeout(chan(uint64_t) const *sources, size_t n) {
    uint64_t sum = 0;
    for (; n > 0; n--) {
        goro_select {
            on_recv(sources[0], value) {
                sum += value;
            }
            on_recv(sources[1], value) {
                sum += value;
            }
            on_timeout(GORO_MINUTE) {
                fail("the select timed out");
            }
        } goro_end;
    }
    return sum;
}

WORKLOAD(select_timeout, "n=250000 capacity=0") {
    merge(2, receive_with_timeout);
}
ROW(select_timeout, select_timeout, "select over 2 and a timeout");

static uint64_t receive_from_array(chan(uint64_t) const *sources, size_t n) {
    size_t count = parameter("cases");
    goro_case *cases = allocate(count, sizeof *cases);
    uint64_t sum = 0, value = 0;
    for (size_t i = 0; i < count; i++) {
        cases[i] = goro_recv_case(sources[i], &value);
    }
    for (; n > 0; n--) {
        goro_select_array(cases, count);
        sum += value;
    }
    free(cases);
    return sum;
}

WORKLOAD(select_array, "n=20000 capacity=128 cases=64") {
    merge(parameter("cases"), receive_from_array);
}
ROW(select_64, select_array, "select over an array of 64");

WORKLOAD(select_default, "n=20000000") {
    size_t n = parameter("n"), misses = 0;
    chan(uint64_t) empty = goro_make(uint64_t, 1);
    goro_defer_release(empty);
    start();
    for (size_t i = 0; i < n; i++) {
        goro_select {
            on_recv(empty) {}
            on_default {
                misses++;
            }
        } goro_end;
    }
    finish(n);
    expect(misses, n);
}
ROW(select_default, select_default, "poll an empty channel");
