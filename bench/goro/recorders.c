// What a trace and a CPU profile add to a program's time.
#include "harness.h"

enum { TURNS = 5 };

static void answer(chan(uint64_t) ping, chan(uint64_t) pong) {
    goro_range(value, ping) {
        goro_send(pong, value);
    }
}
GORO_FUNC(answer, chan(uint64_t), chan(uint64_t));

static double time_round_trips(size_t trips, size_t nanoseconds) {
    chan(uint64_t) ping = goro_make(uint64_t, 0);
    chan(uint64_t) pong = goro_make(uint64_t, 0);
    go(answer(ping, pong));
    uint64_t sum = 0;
    start();
    for (size_t i = 0; i < trips; i++) {
        goro_send(ping, work(i, nanoseconds));
        sum += goro_recv(pong);
    }
    double elapsed = stop().nanoseconds;
    expect(sum, sum_of_work(sum_below(trips), trips, nanoseconds));
    goro_close(ping);
    goro_release(ping);
    goro_release(pong);
    return elapsed;
}

// A round trip is two wakes and two runs.
WORKLOAD(traced, "n=500000") {
    size_t n = parameter("n");
    double plain = time_round_trips(n, 0);
    expect(goro_trace_keep(GORO_SECOND, 0), 0);
    double traced = time_round_trips(n, 0);
    expect(goro_trace_stop(), 0);
    report("time", (traced - plain) / (double)(4 * n), "ns");
}
ROW(traced, traced, "time that a trace adds for an event", .goal = "<50");

// They take turns, so that a drift in the machine's speed falls on both.
WORKLOAD(profiled, "n=500000 work=1000") {
    size_t each = share(parameter("n"), TURNS), nanoseconds = parameter("work");
    double plain = 0, profiled = 0;
    for (int turn = 0; turn < TURNS; turn++) {
        plain += time_round_trips(each, nanoseconds);
        expect(goro_cpu_profile_start("/dev/null"), 0);
        profiled += time_round_trips(each, nanoseconds);
        expect(goro_cpu_profile_stop(), 0);
    }
    report("time", 100 * profiled / plain, "%");
}
ROW(profiled, profiled, "time under a CPU profile, against without", .goal = "<103", .slow = true);
