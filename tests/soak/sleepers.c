// Goroutines that keep a pattern on their stacks through a long wait, half of them compact.
#include "soak.h"

#define SLEEP_TIME (4 * GORO_SECOND) // twice what it takes to be compacted

static struct sleeper {
    chan(uint64_t) alarm, answer;
    uint64_t seed;
    const volatile uint64_t *pattern; // on its stack
    int64_t due;
} sleepers[SLEEPERS];

enum { PATTERN_LENGTH = 60 };

static __attribute__((noinline)) void dirty_pages(void) {
    volatile char pages[24 * KIB];
    for (size_t i = 0; i < sizeof pages; i += KIB) {
        pages[i] = 1;
    }
}

static void sleep_long(struct sleeper *self, uint64_t seed, chan(uint64_t) alarm,
                       chan(uint64_t) answer) {
    volatile uint64_t pattern[PATTERN_LENGTH];
    for (size_t i = 0; i < PATTERN_LENGTH; i++) {
        pattern[i] = seed * (i + 1);
    }
    dirty_pages();
    self->pattern = pattern;
    goro_send(answer, seed);
    uint64_t question = 0;
    if (seed & 2) {
        question = goro_recv(alarm);
    } else {
        goro_case cases[] = {goro_recv_case(alarm, &question),
                             {.op = GORO_TIMEOUT, .timeout = 100000 * GORO_SECOND}};
        CHECK_EQ(goro_select_array(cases, 2), 0);
    }
    dirty_pages();
    for (size_t i = 0; i < PATTERN_LENGTH; i++) {
        CHECK_EQ(pattern[i], seed * (i + 1));
    }
    self->pattern = NULL;
    goro_send(answer, question ^ seed);
}
GORO_FUNC(sleep_long, struct sleeper *, uint64_t, chan(uint64_t), chan(uint64_t));

static void start(struct sleeper *sleeper) {
    *sleeper =
        (struct sleeper){.alarm = goro_make(uint64_t, 0),
                         .answer = goro_make(uint64_t, 0),
                         .seed = test_random(),
                         .due = goro_now() + (goro_duration)test_random_below(2 * SLEEP_TIME)};
    goro_options options = {.compact = sleeper->seed & 1};
    CHECK_EQ(
        goro_go_with(&options, sleep_long(sleeper, sleeper->seed, sleeper->alarm, sleeper->answer)),
        0);
    CHECK_EQ(goro_recv(sleeper->answer), sleeper->seed);
}

static void stop(struct sleeper *sleeper) {
    if (sleeper->seed & 4) CHECK_EQ(sleeper->pattern[0], sleeper->seed);
    uint64_t question = test_random();
    goro_send(sleeper->alarm, question);
    CHECK_EQ(goro_recv(sleeper->answer), question ^ sleeper->seed);
    goro_release(sleeper->alarm);
    goro_release(sleeper->answer);
}

void sleepers_start(void) {
    for (size_t i = 0; i < SLEEPERS; i++) {
        start(&sleepers[i]);
    }
}

void sleepers_visit(void) {
    for (size_t i = 0; i < SLEEPERS; i++) {
        if (goro_now() < sleepers[i].due) continue;
        stop(&sleepers[i]);
        start(&sleepers[i]);
    }
}

void sleepers_stop(void) {
    for (size_t i = 0; i < SLEEPERS; i++) {
        stop(&sleepers[i]);
    }
}
