// Mixes all features in one process: see docs/verification.md.
//
// The run is cut into spells. Each repeats a random few scenarios side by side while GOMAXPROCS
// changes, and then lets them end, so that a lost wake-up or a leak has nothing to hide behind.
#include "soak.h"

#include <stdio.h>

enum { LOOKS_PER_SECOND = 10, PATIENCE = 60 * LOOKS_PER_SECOND, THREAD_LIMIT = 400 };
#define MEMORY_LIMIT (256 * MIB)
#define HEAP_LIMIT (2 * MIB) // between spells
#define LONGEST_SPELL (300 * GORO_MS)
#define REPORT_INTERVAL (60 * GORO_SECOND)

// clang-format off
static const struct scenario *const scenarios[] = {
    &resizing, CHANNEL_SCENARIOS, &hogs, &locks, &queues, &timers, &contexts, &groups, &panics,
    &echoes, &hang_ups};
// clang-format on

static struct lane {
    atomic_bool running;
    unsigned long rounds;
} lanes[LENGTH(scenarios)];

static atomic_ulong progress;
static atomic_size_t peak_threads;

static double setting(const char *name, double fallback) {
    const char *text = getenv(name);
    if (!text || !*text) return fallback;
    char *end;
    double value = strtod(text, &end);
    if (*end || !(value > 0 && value < 1e9)) FAIL("%s is not a positive number", name);
    return value;
}

// Leaves a core file, and takes none of the locks that a stuck thread may hold.
static void give_up(const char *complaint) {
    char text[512];
    int length = snprintf(text, sizeof text, "FAILED: %s; running:", complaint);
    for (size_t i = 0; i < LENGTH(lanes); i++) {
        if (!lanes[i].running) continue;
        length += snprintf(text + length, sizeof text - (size_t)length, " %s", scenarios[i]->name);
    }
    text[length++] = '\n';
    (void)!write(STDERR_FILENO, text, (size_t)length);
    abort();
}

static pthread_mutex_t counting = PTHREAD_MUTEX_INITIALIZER; // the watchdog opens a file too

// Patience is counted in looks, so that stopping the process for a while does not use it up.
static void *watch(void *arg) {
    unsigned long seen = 0;
    for (int unchanged = 0; unchanged < PATIENCE; unchanged++) {
        raw_sleep(GORO_SECOND / LOOKS_PER_SECOND);
        pthread_mutex_lock(&counting);
        size_t threads = thread_count(), memory = resident_bytes();
        pthread_mutex_unlock(&counting);
        if (threads > peak_threads) peak_threads = threads;
        if (threads > THREAD_LIMIT) give_up("too many threads");
        if (memory > MEMORY_LIMIT) give_up("too much memory");
        if (progress != seen) unchanged = 0;
        seen = progress;
    }
    give_up("a spell does not end");
    return arg;
}

static size_t count_descriptors_alone(void) {
    pthread_mutex_lock(&counting);
    size_t count = own_descriptor_count();
    pthread_mutex_unlock(&counting);
    return count;
}

static void repeat(size_t index, int64_t end) {
    do {
        scenarios[index]->round();
        lanes[index].rounds++;
    } while (goro_now() < end);
    lanes[index].running = false;
}
GORO_FUNC(repeat, size_t, int64_t);

// The first spell has every scenario. In a later one each has the same chance, large or small.
static void run_spell(bool first) {
    goro_maxprocs(1 + (int)test_random_below(1U << test_random_below(5)));
    int64_t end = goro_now() + (goro_duration)test_random_below(LONGEST_SPELL);
    size_t odds = first ? 1 : 1 + test_random_below(6);
    goro_wg running = {0};
    for (size_t i = 0; i < LENGTH(scenarios); i++) {
        if (test_random_below(scenarios[i] == &resizing && !first ? 2 : odds) != 0) continue;
        lanes[i].running = true;
        goro_wg_go(&running, repeat(i, end));
    }
    sleepers_visit();
    goro_wg_wait(&running);
}

// What lingers for a moment is no leak, and what lingers for ever is the watchdog's to report.
static void await_calm(size_t descriptors) {
    AWAIT(goro_count() == SLEEPERS);
    for (int looks = 0; count_descriptors_alone() > descriptors; looks++) {
        if (looks == PATIENCE / 2) give_up("a descriptor has leaked");
        raw_sleep(GORO_SECOND / LOOKS_PER_SECOND);
    }
    if (heap_bytes() > HEAP_LIMIT) give_up("the heap has grown");
}

// Rests until the process has used no more than `cores` on average.
static void pace(int64_t began, int64_t end, double cores) {
    int64_t due = began + (int64_t)((double)read_clock(CLOCK_PROCESS_CPUTIME_ID) / cores);
    for (; goro_now() < due && goro_now() < end; progress++) {
        raw_sleep(20 * GORO_MS);
    }
}

static void report(int64_t began, unsigned long spells) {
    printf("%ld s: %lu spells, %ld s of CPU, heap %zu KiB; at most %zu KiB and %zu threads\n",
           (goro_now() - began) / GORO_SECOND, spells,
           read_clock(CLOCK_PROCESS_CPUTIME_ID) / GORO_SECOND, heap_bytes() / KIB,
           process_status("VmHWM:"), peak_threads);
}

TEST_PLAIN_ONCE(soak) {
    double seconds = setting("SOAK_SECONDS", 60 * setting("SOAK_MINUTES", 1));
    double cores = setting("SOAK_CORES", 1e6);
    int64_t began = goro_now(), end = began + (int64_t)(seconds * GORO_SECOND);
    CHECK_EQ(pthread_detach(start_thread(watch, NULL)), 0);
    size_t descriptors_at_first = count_descriptors_alone();

    // The poller's own descriptors stay open, and so belong in the count that is to hold.
    echoes.round();
    size_t descriptors = count_descriptors_alone();
    sleepers_start();
    unsigned long spells = 0;
    int64_t reported = began;
    do {
        run_spell(spells++ == 0);
        await_calm(descriptors);
        progress++;
        pace(began, end, cores);
        if (goro_now() - reported < REPORT_INTERVAL) continue;
        report(began, spells);
        reported += REPORT_INTERVAL;
    } while (goro_now() < end);

    sleepers_stop();
    CHECK_EQ(goro_shutdown(30 * GORO_SECOND, NULL, NULL), 0);
    CHECK_EQ(count_descriptors_alone(), descriptors_at_first);
    for (size_t i = 0; i < LENGTH(scenarios); i++) {
        printf("%s: %lu rounds\n", scenarios[i]->name, lanes[i].rounds);
    }
    report(began, spells);
    puts("the soak was clean");
}
