// Helpers for the tests of timers, contexts and groups.
#ifndef GORO_TESTS_CROWD_H
#define GORO_TESTS_CROWD_H

#include "process.h"

#include <stdatomic.h>

// Says whether a receive would not wait, and if so makes it.
#define READY(c) \
    (goro_select_array((goro_case[]){goro_recv_case(c, NULL), {.op = GORO_DEFAULT}}, 2) == 0)

enum { CROWD_THREADS = 2, CROWD_SIZE = 6 };

struct crowd {
    void (*round)(void *arg);
    void *arg;
    int64_t end;
    goro_wg members;
};

static inline void crowd_repeat(void *shared) {
    struct crowd *crowd = shared;
    do {
        crowd->round(crowd->arg);
    } while (goro_now() < crowd->end);
    goro_wg_done(&crowd->members);
}

static inline void *crowd_thread(void *shared) {
    crowd_repeat(shared);
    return NULL;
}

// Repeats round(arg) in goroutines and plain threads at once, briefly or for STRESS_SECONDS.
static inline void run_crowd(void (*round)(void *arg), void *arg) {
    const char *seconds = getenv("STRESS_SECONDS");
    goro_duration length = seconds ? strtol(seconds, NULL, 10) * GORO_SECOND : 100 * GORO_MS;
    struct crowd crowd = {.round = round, .arg = arg, .end = goro_now() + length};
    goro_wg_add(&crowd.members, CROWD_SIZE);
    pthread_t threads[CROWD_THREADS];
    for (int i = 0; i < CROWD_SIZE; i++) {
        if (i < CROWD_THREADS) {
            threads[i] = start_thread(crowd_thread, &crowd);
        } else {
            goro_go_fn(crowd_repeat, &crowd);
        }
    }
    goro_wg_wait(&crowd.members);
    for (int i = 0; i < CROWD_THREADS; i++) {
        join_thread(threads[i]);
    }
}

// A duration that is likely to end in the midst of what the caller does next.
static inline goro_duration moment(void) {
    return (goro_duration)test_random_below(test_random_below(4) ? 3000 : 60000);
}

static inline void dawdle(void) {
    switch (test_random_below(4)) {
    case 0:
        goro_sleep(moment());
        break;
    case 1:
        goro_yield();
        break;
    case 2:
        for (int64_t end = goro_now() + moment(); goro_now() < end;) {}
        break;
    default:
        break;
    }
}

static inline void witness_close(void *freed) {
    goro_chan_close(freed);
}

// Returns a child of `parent` that closes `freed` when it is freed, which shows whether references
// to it were given up.
static inline goro_ctx *witness(goro_ctx *parent, chan(goro_unit) freed) {
    static const goro_ctx_key key = {witness_close};
    return goro_with_value(parent, &key, freed);
}

#endif
