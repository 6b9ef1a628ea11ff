// The runtime starts, works for a moment and shuts down, while its threads are still settling.
#include "stress.h"

enum { MOST_PAIRS = 6 };

static void rally(chan(int) table, int strokes, bool serves, bool locked, atomic_int *finished) {
    if (locked) goro_lock_thread();
    for (int stroke = 0; stroke < strokes; stroke++) {
        if (stroke % 2 == serves) {
            CHECK_EQ(goro_recv(table), stroke);
        } else {
            goro_send(table, stroke);
        }
    }
    (strokes % 2 ? raw_sleep : goro_sleep)(strokes * GORO_US);
    ++*finished;
}
GORO_FUNC(rally, chan(int), int, bool, bool, atomic_int *);

static void check_straggler(const goro_info *info, void *listed) {
    CHECK_STR(info->name, "rally");
    CHECK(*info->state && ++*(int *)listed <= 2 * MOST_PAIRS);
}

static void run_round(void) {
    if (test_random_below(2)) goro_maxprocs(1 + (int)test_random_below(8));
    atomic_int finished = 0;
    size_t pairs = test_random_below(MOST_PAIRS + 1);
    for (size_t i = 0; i < pairs; i++) {
        chan(int) table = goro_make(int, 0);
        goro_defer_release(table);
        int strokes = (int)test_random_below(200);
        go(rally(table, strokes, true, false, &finished));
        go(rally(table, strokes, false, test_random_below(16) == 0, &finished));
    }
    // Each shutdown that times out stops the world to list the goroutines.
    for (int listed = 0; goro_shutdown((goro_duration)test_random_below(50 * GORO_US),
                                       check_straggler, &listed) != 0;) {
        listed = 0;
    }
    CHECK_EQ(finished, 2 * pairs);
}

TEST_PLAIN(restarts) {
    stress_on_this_thread(&(struct scenario){"restarts", run_round});
}
