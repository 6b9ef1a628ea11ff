// A send, a close, a cancellation and a timeout that all aim at one wait.
#include "../support/goroutines.h"

enum { ROUNDS = 400, VALUE = 9 };

static goro_duration moment(void) {
    return (goro_duration)test_random_below(60 * GORO_US);
}

static void send_soon(send_chan(int) out, bool *sent) {
    goro_sleep(moment());
    goro_select {
        on_send(out, VALUE) {
            *sent = true;
        }
        on_timeout(moment()) {}
    } goro_end;
}
GORO_FUNC(send_soon, send_chan(int), bool *);

static void race_to_send(send_chan(int) out, send_chan(bool) report) {
    bool sent = false;
    const char *panic = goro_try(send_soon(out, &sent));
    if (panic) CHECK_STR(panic, "send on closed channel");
    goro_send(report, sent);
}
GORO_FUNC(race_to_send, send_chan(int), send_chan(bool));

static void race_to_close(send_chan(int) c, send_chan(bool) report) {
    goro_sleep(2 * moment());
    goro_close(c);
    goro_send(report, false);
}
GORO_FUNC(race_to_close, send_chan(int), send_chan(bool));

static void race_once(void) {
    chan(int) data = goro_make(int, test_random_below(2)), cancel = goro_make(int, 0);
    goro_defer_release(data);
    goro_defer_release(cancel);
    chan(bool) reports = goro_make(bool, 4);
    goro_defer_release(reports);
    go(race_to_send(data, reports));
    go(race_to_send(data, reports));
    go(race_to_close(data, reports));
    go(race_to_close(cancel, reports));

    int received = 0, sent = 0;
    goro_select {
        on_recv(data, value, ok) {
            CHECK_EQ(value, ok ? VALUE : 0);
            received += ok;
        }
        on_recv(cancel, value, ok) {
            CHECK(!ok && value == 0);
        }
        on_timeout(moment()) {}
    } goro_end;

    for (int i = 0; i < 4; i++) {
        sent += goro_recv(reports);
    }
    goro_range(value, data) {
        CHECK_EQ(value, VALUE);
        received++;
    }
    CHECK_EQ(received, sent);
}

TEST(a_raced_wait_has_one_outcome_and_loses_no_value) {
    for (int round = 0; round < ROUNDS; round++) {
        race_once();
    }
}

TEST_PLAIN(a_raced_wait_on_a_plain_thread_has_one_outcome_and_loses_no_value) {
    for (int round = 0; round < ROUNDS; round++) {
        race_once();
    }
}

struct pair {
    chan(int) earlier, later;
    atomic_int started, finished;
};

enum { MOVES = 3000 };

static void await_round(atomic_int *counter, int round) {
    for (int polls = 1; *counter < round; polls++) {
        if (polls % 1024 == 0) goro_sleep(GORO_US);
    }
}

static void discard_if_ready(recv_chan(int) in) {
    goro_select {
        on_recv(in) {}
        on_default {}
    } goro_end;
}

// Fills `later` before it empties `earlier`, so that one of them is ready at every instant.
static void move_readiness(struct pair *pair) {
    for (int round = 1; round <= MOVES; round++) {
        await_round(&pair->started, round);
        goro_send(pair->later, VALUE);
        discard_if_ready(pair->earlier);
        pair->finished = round;
    }
}
GORO_FUNC(move_readiness, struct pair *);

TEST_ONCE(default_is_not_chosen_while_readiness_moves_between_cases) {
    struct pair pair = {goro_make(int, 1), goro_make(int, 1), 0, 0};
    goro_defer_release(pair.earlier);
    goro_defer_release(pair.later);
    go(move_readiness(&pair));
    for (int round = 1; round <= MOVES; round++) {
        goro_send(pair.earlier, VALUE);
        pair.started = round;
        for (volatile size_t delay = test_random_below(200); delay > 0; delay--) {}
        goro_select {
            on_recv(pair.earlier) {}
            on_recv(pair.later) {}
            on_default {
                FAIL("chose default in round %d", round);
            }
        } goro_end;
        await_round(&pair.finished, round);
        discard_if_ready(pair.later);
    }
}

static void close_after_send(send_chan(int) out) {
    goro_send(out, VALUE);
    goro_close(out);
}
GORO_FUNC(close_after_send, send_chan(int));

TEST(a_poll_never_sees_the_close_before_the_last_value) {
    for (int round = 0; round < 2000; round++) {
        chan(int) c = goro_make(int, 1);
        goro_defer_release(c);
        go(close_after_send(c));
        for (int polls = 1, received = 0; !received; polls++) {
            goro_select {
                on_recv(c, value, ok) {
                    CHECK(ok);
                    received = value;
                }
                on_default {
                    if (polls % 64 == 0) goro_yield();
                }
            } goro_end;
        }
    }
}
