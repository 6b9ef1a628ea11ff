// The number of processors: its default, its variable, and changing it while running.
#include "../support/goroutines.h"

#include <sched.h>
#include <stdio.h>

CHILD(prints_maxprocs) {
    printf("maxprocs is %d.\n", goro_maxprocs(0));
}

TEST_PLAIN_ONCE(gomaxprocs_sets_the_number_of_processors) {
    CHECK_CHILD(prints_maxprocs, 0, "maxprocs is 1.", "GOMAXPROCS=1");
    CHECK_CHILD(prints_maxprocs, 0, "maxprocs is 37.", "GOMAXPROCS=37");
    CHECK_CHILD(prints_maxprocs, 0, "maxprocs is 1024.", "GOMAXPROCS=1024");
}

TEST_PLAIN_ONCE(a_senseless_setting_is_fatal_and_names_its_variable) {
    static const char *const variables[] = {"GOMAXPROCS", "GORO_STACK"};
    static const char *const values[] = {"0", "-1", "many", "2x", "1.5", "99999999999999999999999"};
    for (size_t i = 0; i < LENGTH(variables); i++) {
        for (size_t j = 0; j < LENGTH(values); j++) {
            char setting[64];
            snprintf(setting, sizeof setting, "%s=%s", variables[i], values[j]);
            CHECK_CHILD(prints_maxprocs, 2, variables[i], setting);
        }
    }
    CHECK_CHILD(prints_maxprocs, 2, "GORO_STACK", "GORO_STACK=100");
}

TEST_PLAIN_ONCE(the_default_follows_the_affinity_mask) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    CHECK_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    CHECK_EQ(unsetenv("GOMAXPROCS"), 0);
    CHECK_CHILD(prints_maxprocs, 0, "maxprocs is 1.");
    CHECK_CHILD(prints_maxprocs, 0, "maxprocs is 1.", "GOMAXPROCS=");
    CHECK_CHILD(prints_maxprocs, 0, "maxprocs is 3.", "GOMAXPROCS=3");
}

static void check_settings(void) {
    int first = goro_maxprocs(0);
    CHECK_EQ(goro_maxprocs(5), first);
    CHECK_EQ(goro_maxprocs(0), 5);
    CHECK_EQ(goro_maxprocs(-3), 5);
    CHECK_EQ(goro_maxprocs(5000), 5);
    CHECK_EQ(goro_maxprocs(1), 1024);
    goro_sleep(GORO_US);
    CHECK_EQ(goro_maxprocs(0), 1);
}

TEST(maxprocs_returns_the_previous_setting) {
    check_settings();
}

TEST_PLAIN_ONCE(maxprocs_may_be_the_first_call_of_a_plain_thread) {
    check_settings();
}

static void sleep_and_yield(atomic_bool *stop, send_chan(goro_unit) done) {
    while (!*stop) {
        goro_sleep((goro_duration)test_random_below(2 * GORO_MS));
        goro_yield();
    }
    notify(done);
}
GORO_FUNC(sleep_and_yield, atomic_bool *, send_chan(goro_unit));

static void resize_under_load(void) {
    chan(goro_unit) done = goro_make(goro_unit, 0);
    goro_defer_release(done);
    atomic_bool stop = false;
    for (int round = 0; round < 30; round++) {
        for (int i = 0; i < 10; i++) {
            go(sleep_and_yield(&stop, done));
        }
        goro_maxprocs(1 + (int)test_random_below(8));
        goro_sleep(500 * GORO_US);
    }
    goro_maxprocs(1);
    stop = true;
    await_notices(done, 300);
}

TEST(resizing_loses_no_goroutine_or_timer) {
    resize_under_load();
    AWAIT(goro_count() == 1);
}

TEST_PLAIN(resizing_from_a_plain_thread_loses_no_goroutine_or_timer) {
    resize_under_load();
    AWAIT(goro_count() == 0);
}

TEST(resizing_does_not_wait_for_goroutines_that_spin_or_block) {
    atomic_bool stop = false;
    sem_t gate;
    sem_init(&gate, 0, 0);
    goro_maxprocs(4);
    for (int i = 0; i < 2; i++) {
        go(spin_until(&stop));
        go(raw_wait(&gate));
    }
    goro_sleep(GORO_MS);
    CHECK_EQ(goro_maxprocs(1), 4);
    goro_sleep(GORO_MS);
    CHECK_EQ(goro_maxprocs(3), 1);
    stop = true;
    sem_post(&gate);
    sem_post(&gate);
    AWAIT(goro_count() == 1);
}
