// A stress test repeats a round for STRESS_SECONDS (a fraction of a second if that is not set):
//
//     STRESS_SECONDS=600 GOMAXPROCS=2 build/tests/test_stress all_at_once
//
// A round is a bounded piece of work that checks its own results and leaves nothing running, so a
// lost wake-up stops it for good. A watchdog aborts the process when a round does not end, or when
// memory keeps growing. TEST_SEED repeats the random choices, though not the threads' timing.
#ifndef GORO_TESTS_STRESS_H
#define GORO_TESTS_STRESS_H

#include "../support/goroutines.h"

struct scenario {
    const char *name;
    void (*round)(void);
};

extern const struct scenario crossed_selects, close_races, spawn_storms, ordered_streams,
    sudden_sharing, hogs, resizing;
#define CHANNEL_SCENARIOS \
    &crossed_selects, &close_races, &spawn_storms, &ordered_streams, &sudden_sharing

// Repeats each scenario of a list that ends in NULL, side by side, until the time is up.
void stress(const struct scenario *const *scenarios);
#define STRESS(...) stress((const struct scenario *const[]){__VA_ARGS__, NULL})

// The same for one scenario whose rounds must run on a plain thread.
void stress_on_this_thread(const struct scenario *scenario);

// Whether a long run was asked for.
bool stress_is_long(void);

// A goroutine or a plain thread that takes part in a round. Actors share no counter and no random
// state, because a locked instruction in the test would hide a missing fence in the runtime.
struct actor {
    void (*body)(struct actor *self);
    void *shared;
    size_t index;     // among the actors that were started together
    size_t delivered; // values that it entered in a ledger
    uint64_t random;
    chan(goro_unit) finished;
    bool is_thread;
    pthread_t thread;
};

// Starts `count` actors: some as plain threads, a few locked to a thread, most as goroutines.
void actors_start(struct actor *actors, size_t count, void (*body)(struct actor *), void *shared);

// Waits for the actors, and returns how many values they delivered together.
size_t actors_join(struct actor *actors, size_t count);

size_t actor_random(struct actor *self, size_t limit);

// Now and then yields, sleeps, blocks or computes for a moment.
void actor_dawdle(struct actor *self);

// Which of the values below a limit have arrived.
struct ledger {
    size_t limit;
    atomic_bool *arrived;
};

struct ledger ledger_new(size_t limit);
void ledger_enter(struct ledger *ledger, struct actor *self, size_t value);

// Frees the ledger and returns how many different values arrived. Where that equals the number
// delivered, none came twice.
size_t ledger_close(struct ledger *ledger);

#endif
