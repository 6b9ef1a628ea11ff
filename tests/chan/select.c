// The select statement.
#include "../support/goroutines.h"

enum { TIMED_OUT = -2, NOT_READY = -1 };

static int poll_value(recv_chan(int) in) {
    goro_select {
        on_recv(in, value) {
            return value;
        }
        on_default {
            return NOT_READY;
        }
    } goro_end;
}

static bool offer(send_chan(int) out, int value) {
    goro_select {
        on_send(out, value) {
            return true;
        }
        on_default {
            return false;
        }
    } goro_end;
}
GORO_FUNC(offer, send_chan(int), int);

static int receive_within(recv_chan(int) in, goro_duration limit) {
    goro_select {
        on_timeout(limit) {
            return TIMED_OUT;
        }
        on_recv(in, value) {
            return value;
        }
    } goro_end;
}

TEST_ONCE(default_is_chosen_only_when_nothing_is_ready) {
    chan(int) c = goro_make(int, 1);
    goro_defer_release(c);
    for (int i = 0; i < 100; i++) {
        CHECK_EQ(poll_value(c), NOT_READY);
        CHECK(offer(c, i));
        CHECK(!offer(c, i + 1));
        CHECK_EQ(poll_value(c), i);
    }
}

TEST_PLAIN(a_select_with_default_meets_a_waiting_partner) {
    chan(int) c = goro_make(int, 0);
    goro_defer_release(c);
    go(goro_send(c, 4));
    await_state("chan send", 1);
    CHECK_EQ(poll_value(c), 4);
    go(goro_recv(c));
    await_state("chan receive", 1);
    CHECK(offer(c, 5));
    CHECK(!offer(c, 6));
}

TEST(nil_cases_are_never_ready) {
    CHECK_EQ(poll_value(NULL), NOT_READY);
    CHECK(!offer(NULL, 1));
    CHECK_EQ(receive_within(NULL, GORO_MS), TIMED_OUT);
}

TEST(a_timeout_is_never_early_and_leaves_no_waiter_behind) {
    chan(int) c = goro_make(int, 0);
    goro_defer_release(c);
    for (int i = 0; i < 20; i++) {
        goro_duration limit = (goro_duration)test_random_below(500 * GORO_US);
        int64_t start = read_clock(CLOCK_MONOTONIC);
        CHECK_EQ(receive_within(c, limit), TIMED_OUT);
        CHECK(read_clock(CLOCK_MONOTONIC) - start >= limit);
        CHECK(!offer(c, 1));
    }
}

TEST_ONCE(a_ready_channel_beats_a_timeout_that_is_not_positive) {
    chan(int) c = goro_make(int, 1);
    goro_defer_release(c);
    static const goro_duration limits[] = {0, -1, INT64_MIN};
    for (size_t i = 0; i < LENGTH(limits); i++) {
        CHECK_EQ(receive_within(c, limits[i]), TIMED_OUT);
        goro_send(c, 3);
        CHECK_EQ(receive_within(c, limits[i]), 3);
    }
}

static void send_after(send_chan(int) out, int value, goro_duration delay) {
    goro_sleep(delay);
    goro_send(out, value);
}
GORO_FUNC(send_after, send_chan(int), int, goro_duration);

TEST(the_longest_timeout_does_not_wrap_round) {
    chan(int) c = goro_make(int, 0);
    goro_defer_release(c);
    go(send_after(c, 8, 2 * GORO_MS));
    CHECK_EQ(receive_within(c, INT64_MAX), 8);
}

TEST_ONCE(the_shortest_of_several_timeouts_is_chosen) {
    int chosen = 0;
    goro_select {
        on_timeout(GORO_HOUR) {
            chosen = 1;
        }
        on_timeout(GORO_MS) {
            chosen = 2;
        }
        on_timeout(GORO_MINUTE) {
            chosen = 3;
        }
    } goro_end;
    CHECK_EQ(chosen, 2);
}

TEST(a_timeout_that_lost_does_not_end_a_later_wait) {
    chan(int) c = goro_make(int, 0);
    goro_defer_release(c);
    go(goro_send(c, 1));
    if (receive_within(c, 2 * GORO_MS) == TIMED_OUT) CHECK_EQ(goro_recv(c), 1);
    go(send_after(c, 2, 5 * GORO_MS));
    CHECK_EQ(receive_within(c, GORO_HOUR), 2);
}

static void report_first(recv_chan(int) a, send_chan(int) b, send_chan(int) report) {
    goro_select {
        on_recv(a, value, ok) {
            goro_send(report, ok ? value : value - 100);
        }
        on_send(b, 42) {
            goro_send(report, 0);
        }
    } goro_end;
}
GORO_FUNC(report_first, recv_chan(int), send_chan(int), send_chan(int));

TEST_PLAIN(a_waiting_select_carries_out_one_case_and_withdraws_the_rest) {
    chan(int) a = goro_make(int, 0), b = goro_make(int, 0), report = goro_make(int, 0);
    goro_defer_release(a);
    goro_defer_release(b);
    goro_defer_release(report);

    go(report_first(a, b, report));
    await_state("select", 1);
    goro_send(a, 7);
    CHECK_EQ(poll_value(b), NOT_READY);
    CHECK_EQ(goro_recv(report), 7);

    go(report_first(a, b, report));
    await_state("select", 1);
    CHECK_EQ(goro_recv(b), 42);
    CHECK(!offer(a, 1));
    CHECK_EQ(goro_recv(report), 0);

    go(report_first(a, b, report));
    await_state("select", 1);
    goro_close(a);
    CHECK_EQ(poll_value(b), NOT_READY);
    CHECK_EQ(goro_recv(report), -100);
}

static void select_and_panic(recv_chan(int) a, send_chan(int) b) {
    CHECK_PANICS(report_first(a, b, NULL), "send on closed channel");
}
GORO_FUNC(select_and_panic, recv_chan(int), send_chan(int));

TEST_PLAIN(a_send_case_panics_on_a_closed_channel_and_withdraws_the_rest) {
    chan(int) a = goro_make(int, 0), b = goro_make(int, 0);
    goro_defer_release(a);
    goro_defer_release(b);
    go(select_and_panic(a, b));
    await_state("select", 1);
    goro_close(b);
    AWAIT(goro_count() == 0);
    select_and_panic(a, b);
    CHECK_PANICS(offer(b, 1), "send on closed channel");
    CHECK(!offer(a, 1));
}

TEST_PLAIN(a_select_does_not_meet_itself) {
    chan(int) c = goro_make(int, 0), report = goro_make(int, 0);
    goro_defer_release(c);
    goro_defer_release(report);
    go(report_first(c, c, report));
    await_state("select", 1);
    go(report_first(c, c, report));
    int first = goro_recv(report), second = goro_recv(report);
    CHECK((first == 42 && second == 0) || (first == 0 && second == 42));
}

static void select_nothing(void) {
    goro_select {} goro_end;
    FAIL("an empty select returned");
}
GORO_FUNC(select_nothing);

TEST_PLAIN(a_select_with_no_live_case_blocks_for_ever) {
    go(select_nothing());
    await_state("select (no cases)", 1);
    go(report_first(NULL, NULL, NULL));
    await_state("select", 1);
    CHECK_EQ(goro_shutdown(5 * GORO_MS, NULL, NULL), -ETIMEDOUT);
    CHECK_EQ(goro_count(), 2);
}

TEST_ONCE(select_evaluates_each_operand_once_and_in_order) {
    chan(int) c = goro_make(int, 1);
    goro_defer_release(c);
    char order[8] = "", *next = order;
    goro_select {
        on_recv((*next++ = 'a', c), value) {
            FAIL("received %d from an empty channel", value);
        }
        on_send((*next++ = 'b', c), (*next++ = 'c', 5)) {
            *next++ = 'e';
        }
        on_timeout((*next++ = 'd', GORO_HOUR)) {}
    } goro_end;
    CHECK_STR(order, "abcde");
    CHECK_EQ(goro_recv(c), 5);
}

TEST_ONCE(break_leaves_the_inner_select_and_continue_reaches_the_loop) {
    char trail[16] = "", *next = trail;
    for (int i = 0; i < 3; i++) {
        goro_select {
            on_default {
                goro_select {
                    on_default {
                        if (i == 0) continue;
                        if (i == 1) break;
                        *next++ = 'i';
                    }
                } goro_end;
                *next++ = 'o';
            }
        } goro_end;
        *next++ = 'l';
    }
    CHECK_STR(trail, "oliol");
}
