// Repeats rounds under a watchdog.
#include "stress.h"

#include <stdio.h>

enum { MOST_SCENARIOS = 8, LOOKS_PER_SECOND = 10, PATIENCE = 30 * LOOKS_PER_SECOND };

#ifdef __SANITIZE_ADDRESS__
#define MEMORY_LIMIT (2048 * MIB)
#else
#define MEMORY_LIMIT (256 * MIB)
#endif

static struct run {
    const struct scenario *scenario;
    atomic_ulong rounds;
    atomic_bool finished;
    unsigned long rounds_seen; // the watchdog's
    int looks_unchanged;       // the watchdog's
} runs[MOST_SCENARIOS];
static size_t run_count;

bool stress_is_long(void) {
    return getenv("STRESS_SECONDS") != NULL;
}

static goro_duration duration(void) {
    const char *seconds = getenv("STRESS_SECONDS");
    if (!seconds) return 200 * GORO_MS;
    char *end;
    double value = strtod(seconds, &end);
    if (*end || !(value > 0 && value < 1e9)) FAIL("STRESS_SECONDS is not a number of seconds");
    return (goro_duration)(value * GORO_SECOND);
}

// Leaves a core file, and takes none of the locks that a stuck thread may hold.
static void give_up(const char *name, const char *complaint) {
    char text[200];
    int length = snprintf(text, sizeof text, "FAILED: %s %s\n", name, complaint);
    (void)!write(STDERR_FILENO, text, (size_t)length);
    abort();
}

// Patience is counted in looks, so that stopping the process for a while does not use it up.
static void *watch(void *arg) {
    for (;;) {
        raw_sleep(GORO_SECOND / LOOKS_PER_SECOND);
        if (resident_bytes() > MEMORY_LIMIT) give_up("memory", "has grown past its limit");
        for (struct run *run = runs; run < runs + run_count; run++) {
            unsigned long rounds = run->rounds;
            bool moved = run->finished || rounds != run->rounds_seen;
            run->rounds_seen = rounds;
            run->looks_unchanged = moved ? 0 : run->looks_unchanged + 1;
            if (run->looks_unchanged > PATIENCE) give_up(run->scenario->name, "makes no progress");
        }
    }
    return arg;
}

static void repeat(struct run *run, int64_t end) {
    do {
        run->scenario->round();
        run->rounds++;
    } while (goro_now() < end);
    run->finished = true;
}

static void repeat_and_notify(struct run *run, int64_t end, send_chan(goro_unit) done) {
    repeat(run, end);
    notify(done);
}
GORO_FUNC(repeat_and_notify, struct run *, int64_t, send_chan(goro_unit));

// Starts the watchdog, and returns the time at which to stop.
static int64_t begin(const struct scenario *const *scenarios) {
    for (; scenarios[run_count]; run_count++) {
        CHECK(run_count < MOST_SCENARIOS);
        runs[run_count].scenario = scenarios[run_count];
    }
    CHECK_EQ(pthread_detach(start_thread(watch, NULL)), 0);
    return goro_now() + duration();
}

static void conclude(void) {
    CHECK_EQ(goro_shutdown(30 * GORO_SECOND, NULL, NULL), 0);
    for (size_t i = 0; i < run_count; i++) {
        printf("%s: %lu rounds\n", runs[i].scenario->name, runs[i].rounds);
    }
    printf("peak memory: %zu KiB\n", process_status("VmHWM:"));
}

void stress(const struct scenario *const *scenarios) {
    chan(goro_unit) done = goro_make(goro_unit, 0);
    goro_defer_release(done);
    int64_t end = begin(scenarios);
    for (size_t i = 0; i < run_count; i++) {
        go(repeat_and_notify(&runs[i], end, done));
    }
    await_notices(done, (int)run_count);
    conclude();
}

void stress_on_this_thread(const struct scenario *scenario) {
    repeat(&runs[0], begin((const struct scenario *const[]){scenario, NULL}));
    conclude();
}

TEST_PLAIN(all_at_once) {
    STRESS(CHANNEL_SCENARIOS);
}

TEST_PLAIN(all_at_once_among_hogs_while_resizing) {
    STRESS(&hogs, &resizing, CHANNEL_SCENARIOS);
}
