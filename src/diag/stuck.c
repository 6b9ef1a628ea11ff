// Goroutines that are stuck or left behind while the rest of the program runs.
#include "diag/backtrace.h"
#include "diag/dump.h"
#include "sched/hooks/simulation.h"
#include "sync/claims.h"

#include <goro/dump.h>
#include <goro/goroutine.h>
#include <goro/panic.h>
#include <goro/time.h>
#include <stdlib.h>
#include <string.h>

// ---- Stuck

struct stuck_test {
    int64_t patience;
    int64_t since; // when they were last looked for, or 0
};

static bool is_stuck(const struct snapshot *snapshot, const struct portrait *portrait, void *arg) {
    const struct stuck_test *test = arg;
    const struct likeness *likeness = portrait->likeness;
    // These two wait for what is sure to come, or for a goroutine that is judged itself.
    if (!likeness->waits || strcmp(likeness->state, "sleep") == 0 ||
        strcmp(likeness->state, "goro_run") == 0) {
        return false;
    }
    bool is_overdue = portrait->waited >= test->patience;
    if (!test->since) return is_overdue || portrait->in_cycle;
    return is_overdue && portrait->waited - test->patience < snapshot->taken_at - test->since;
}

static struct dump stuck_dump(int fd, struct stuck_test *test) {
    return (struct dump){.fd = fd, .heading = "stuck", .selects = is_stuck, .arg = test};
}

int goro_report_stuck(int fd, goro_duration patience) {
    this_machine();
    struct stuck_test test = {patience, 0};
    struct dump dump = stuck_dump(fd, &test);
    return goro__dump_if_any(&dump);
}

int64_t goro__report_newly_stuck(int fd, int64_t patience, int64_t since) {
    struct stuck_test test = {patience, since};
    struct dump dump = stuck_dump(fd, &test);
    return goro__dump_if_any(&dump) < 0 ? since : dump.taken_at;
}

// ---- Left behind

struct goro_leaks {
    struct snapshot before;
    int error;
};

static void take_baseline(void *arg) {
    goro_leaks *leaks = arg;
    leaks->error = goro__snapshot_take(&leaks->before, 0);
}

static void free_leaks(goro_leaks *leaks) {
    if (leaks) goro__snapshot_free(&leaks->before);
    free(leaks);
}

goro_leaks *goro_leaks_begin(void) {
    this_machine();
    goro_leaks *leaks = calloc(1, sizeof *leaks);
    if (leaks && goro__on_large_stack(take_baseline, leaks) == 0 && !leaks->error) return leaks;
    free_leaks(leaks);
    goro_panic("out of memory: cannot list the goroutines");
}

static bool is_left(const struct snapshot *snapshot, const struct portrait *portrait, void *arg) {
    const goro_leaks *since = arg;
    return !(portrait->id & PLAIN_OWNER) && portrait->id != snapshot->caller &&
           !(since && find_portrait(&since->before, portrait->id));
}

int goro_leaks_check(goro_leaks *since, int fd, goro_duration patience) {
    this_machine();
    struct dump dump = {.fd = fd, .heading = "left behind", .selects = is_left, .arg = since};
    int64_t deadline = program_deadline_after(patience);
    int count = goro__dump(&dump);
    // Each look stops the scheduler, so they grow rare.
    for (int64_t nap = 100 * GORO_US; count > 0 && program_now() < deadline;) {
        goro_sleep(earlier(nap, deadline - program_now()));
        nap = earlier(2 * nap, 100 * GORO_MS + count * GORO_US);
        count = goro__dump(&dump);
    }
    dump.options = SNAPSHOT_STACKS;
    if (count > 0) count = goro__dump(&dump);
    free_leaks(since);
    return count;
}
