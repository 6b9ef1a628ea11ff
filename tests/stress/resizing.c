// The number of processors changes at random, from two sides at once, under the channel scenarios.
#include "stress.h"

static void resize(struct actor *self) {
    for (int i = 0; i < 4; i++) {
        int previous = goro_maxprocs(1 + (int)actor_random(self, 1U << actor_random(self, 5)));
        CHECK(previous >= 1);
        goro_sleep((goro_duration)actor_random(self, 2 * GORO_MS));
    }
}

static void run_round(void) {
    struct actor actors[2];
    actors_start(actors, LENGTH(actors), resize, NULL);
    actors_join(actors, LENGTH(actors));
}

const struct scenario resizing = {"resizing", run_round};

TEST_PLAIN(resizing) {
    STRESS(&resizing, CHANNEL_SCENARIOS);
}
