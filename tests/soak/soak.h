// The scenarios that the soak adds to those of the stress tests.
#ifndef GORO_TESTS_SOAK_H
#define GORO_TESTS_SOAK_H

#include "../stress/stress.h"

extern const struct scenario locks, queues, timers, contexts, groups, panics, echoes, hang_ups;

// Sleepers are goroutines that stay parked for long enough to have their stacks trimmed or
// compacted. A visit wakes those that are due, and starts others in their place.
enum { SLEEPERS = 64 };
void sleepers_start(void);
void sleepers_visit(void);
void sleepers_stop(void);

// A duration that is likely to end in the midst of what the actor does next.
static inline goro_duration actor_moment(struct actor *self) {
    return (goro_duration)actor_random(self, actor_random(self, 4) ? 20 * GORO_US : 500 * GORO_US);
}

static inline void run_actors(size_t count, void (*body)(struct actor *), void *shared) {
    struct actor actors[count];
    actors_start(actors, count, body, shared);
    actors_join(actors, count);
}

#endif
