// Goroutines are preempted while they hold the locks of malloc, stdio and the program, beside
// others that need those locks, the runtime's own use of malloc, and raw system calls.
#include "stress.h"

#include "../support/jobs.h"

#include <poll.h>
#include <stdio.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static volatile size_t guarded; // by mutex
static FILE *sink;

// Too large for malloc's per-thread cache, so each call takes the lock of the heap.
static void use_malloc(struct actor *self) {
    void *volatile blocks[8];
    for (size_t i = 0; i < LENGTH(blocks); i++) {
        CHECK((blocks[i] = malloc(2 * KIB + actor_random(self, 8 * KIB))));
    }
    for (size_t i = 0; i < LENGTH(blocks); i++) {
        free(blocks[i]);
    }
}

static void use_stdio(struct actor *self) {
    CHECK(fprintf(sink, "%zu %f\n", self->index, (double)self->random) > 0);
}

static void use_mutex(struct actor *self) {
    CHECK_EQ(pthread_mutex_lock(&mutex), 0);
    guarded = self->index;
    for (int i = 0; i < 1000; i++) {
        CHECK_EQ(guarded, self->index);
    }
    CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
}

static void use_raw_calls(struct actor *self) {
    compute_for((goro_duration)actor_random(self, 300 * GORO_US));
    CHECK_EQ(poll(NULL, 0, actor_random(self, 8) == 0), 0);
    raw_sleep((goro_duration)actor_random(self, 50 * GORO_US));
}

static void use_goro(struct actor *self) {
    chan(goro_unit) done = goro_make(goro_unit, actor_random(self, 2));
    goro_defer_release(done);
    CHECK_EQ(goro_go_with(&(goro_options){.name = "allocates"}, notify(done)), 0);
    await_notices(done, 1);
    goro_sleep((goro_duration)actor_random(self, 200 * GORO_US));
}

static void (*const habits[])(struct actor *) = {use_malloc, use_stdio, use_mutex, use_raw_calls,
                                                 use_goro};

static void hog(struct actor *self) {
    int64_t end = goro_now() + (goro_duration)(20 + actor_random(self, 60)) * GORO_MS;
    while (goro_now() < end) {
        habits[self->index % LENGTH(habits)](self);
    }
}

static void run_round(void) {
    CHECK((sink = fopen("/dev/null", "we")));
    struct actor actors[3 * LENGTH(habits)];
    actors_start(actors, LENGTH(actors), hog, NULL);
    actors_join(actors, LENGTH(actors));
    fclose(sink);
}

const struct scenario hogs = {"hogs", run_round};

TEST_PLAIN(hogs) {
    // With one heap for all threads, whoever is stopped inside malloc stops everyone's malloc.
    share_one_heap();
    STRESS(&hogs);
}

static void run_batch(void) {
    CHECK(peak_threads_of_long_jobs(500, 0) <= 64);
}

// One round is 7.5 s of CPU. The thread tests run a smaller batch every time.
TEST_PLAIN_ONCE(five_hundred_long_jobs_finish_on_64_threads) {
    if (!stress_is_long()) SKIP("set STRESS_SECONDS to run it");
    STRESS(&(struct scenario){"long_jobs", run_batch});
}
