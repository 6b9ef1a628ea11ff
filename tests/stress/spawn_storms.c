// Bursts and trees of short goroutines, which overflow the run queues and keep the thieves busy.
#include "stress.h"

enum { MOST_ACTORS = 4, MOST_EACH = 1500 };

struct storm {
    size_t each;
    struct ledger ledger;
};

// Sends the `count` values from `first` on, each from a goroutine of its own.
static void scatter(size_t first, size_t count, size_t fan_out, send_chan(size_t) out);
GORO_FUNC(scatter, size_t, size_t, size_t, send_chan(size_t));

static void scatter(size_t first, size_t count, size_t fan_out, send_chan(size_t) out) {
    size_t share = count / fan_out + 1;
    for (size_t done = 1; done < count; done += share) {
        go(scatter(first + done, share < count - done ? share : count - done, fan_out, out));
    }
    if (first % 7 == 0) goro_yield();
    if (first % 61 == 0) goro_sleep((goro_duration)first);
    goro_send(out, first);
}

static void raise_storm(struct actor *self) {
    struct storm *storm = self->shared;
    chan(size_t) results = goro_make(size_t, actor_random(self, 2) * storm->each);
    goro_defer_release(results);
    size_t first = self->index * storm->each, fan_out = (size_t)2 << actor_random(self, 11);
    goro_options options = {.stack_size = (64 * KIB) << actor_random(self, 4)};
    CHECK_EQ(goro_go_with(&options, scatter(first, 1, fan_out, results)), 0);
    if (goro_cap(results) > 0) {
        scatter(first + 1, storm->each - 1, fan_out, results);
    } else {
        go(scatter(first + 1, storm->each - 1, fan_out, results));
    }
    for (size_t i = 0; i < storm->each; i++) {
        ledger_enter(&storm->ledger, self, goro_recv(results));
    }
    // A goroutine that ran twice would panic.
    goro_close(results);
    CHECK_EQ(goro_len(results), 0);
}

static void run_round(void) {
    size_t count = 1 + test_random_below(MOST_ACTORS), each = 2 + test_random_below(MOST_EACH);
    struct storm storm = {each, ledger_new(count * each)};
    struct actor actors[MOST_ACTORS];
    actors_start(actors, count, raise_storm, &storm);
    actors_join(actors, count);
    CHECK_EQ(ledger_close(&storm.ledger), count * each);
}

const struct scenario spawn_storms = {"spawn_storms", run_round};

TEST_PLAIN(spawn_storms) {
    STRESS(&spawn_storms);
}
