// The clock and sleeping.
#include "../support/goroutines.h"

static void sleep_in_full(goro_duration duration) {
    int64_t start = read_clock(CLOCK_MONOTONIC), own_start = goro_now();
    goro_sleep(duration);
    CHECK(goro_now() - own_start >= duration);
    CHECK(read_clock(CLOCK_MONOTONIC) - start >= duration);
}

static void sleep_at_random(int times) {
    for (int i = 0; i < times; i++) {
        sleep_in_full((goro_duration)test_random_below((size_t)1 << test_random_below(22)));
    }
}
GORO_FUNC(sleep_at_random, int);

TEST_PLAIN(a_sleep_is_never_short) {
    for (int i = 0; i < 1000; i++) {
        go(sleep_at_random(10));
    }
    sleep_at_random(20);
    AWAIT(goro_count() == 0);
}

// Load can delay any one sleep, but a clock that rounds to milliseconds delays them all.
TEST(a_short_sleep_is_not_rounded_up_to_a_millisecond) {
    goro_duration shortest = INT64_MAX;
    for (int i = 0; i < 2000 && shortest >= 500 * GORO_US; i++) {
        int64_t start = goro_now();
        sleep_in_full(50 * GORO_US);
        shortest = goro_now() - start;
    }
    CHECK(shortest < 500 * GORO_US);
}

TEST_ONCE(a_sleep_that_is_not_positive_returns) {
    sleep_in_full(0);
    sleep_in_full(-GORO_HOUR);
    sleep_in_full(INT64_MIN);
}

TEST_PLAIN(the_longest_sleep_does_not_wrap_round) {
    go(goro_sleep(INT64_MAX));
    go(goro_sleep(INT64_MAX - goro_now()));
    await_state("sleep", 2);
    CHECK_EQ(goro_shutdown(5 * GORO_MS, NULL, NULL), -ETIMEDOUT);
    CHECK_EQ(goro_count(), 2);
}

TEST_PLAIN(a_short_sleep_ends_while_threads_wait_for_a_long_one) {
    for (int i = 0; i < 20; i++) {
        go(goro_sleep(GORO_HOUR));
    }
    await_state("sleep", 20);
    for (int i = 0; i < 10; i++) {
        go(goro_sleep(300 * GORO_US));
        AWAIT(goro_count() == 20);
    }
}

static void sleep_and_count_threads(size_t limit) {
    goro_sleep(20 * GORO_MS);
    if (test_random_below(100) == 0) CHECK(thread_count() <= limit);
}
GORO_FUNC(sleep_and_count_threads, size_t);

TEST(sleepers_hold_no_threads) {
    for (int i = 0; i < 3000; i++) {
        go(sleep_and_count_threads(100));
    }
    AWAIT(goro_count() == 1);
}

TEST(the_clock_never_goes_back_across_threads) {
    int64_t previous = goro_now();
    for (int i = 0; i < 20; i++) {
        migrate();
        int64_t now = goro_now();
        CHECK(now >= previous);
        previous = now;
    }
}
