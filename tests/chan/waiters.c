// Who waits on a channel, who is served first, and what closing does to them.
#include "../support/goroutines.h"

enum { WAITERS = 10 };

static void receive_expecting(recv_chan(int) in, int expected, bool open) {
    int value = -1;
    CHECK_EQ(goro_recv_ok(in, &value), open);
    CHECK_EQ(value, expected);
}
GORO_FUNC(receive_expecting, recv_chan(int), int, bool);

static void queue_senders(send_chan(int) out, int first) {
    for (int i = 0; i < WAITERS; i++) {
        go(goro_send(out, first + i));
        await_state("chan send", i + 1);
    }
}

TEST_PLAIN(receivers_are_served_in_the_order_they_came) {
    for (int capacity = 0; capacity <= 4; capacity += 4) {
        chan(int) c = goro_make(int, capacity);
        goro_defer_release(c);
        for (int i = 0; i < WAITERS; i++) {
            go(receive_expecting(c, i, true));
            await_state("chan receive", i + 1);
        }
        for (int i = 0; i < WAITERS; i++) {
            goro_send(c, i);
            // The value went straight to its receiver, where no latecomer can take it.
            CHECK_EQ(goro_len(c), 0);
        }
        AWAIT(goro_count() == 0);
    }
}

TEST_PLAIN(senders_are_served_in_the_order_they_came) {
    chan(int) c = goro_make(int, 0);
    goro_defer_release(c);
    queue_senders(c, 0);
    CHECK_EQ(goro_len(c), 0);
    for (int i = 0; i < WAITERS; i++) {
        CHECK_EQ(goro_recv(c), i);
    }
}

TEST_PLAIN(a_waiting_sender_refills_the_buffer_at_its_tail) {
    chan(int) c = goro_make(int, 2);
    goro_defer_release(c);
    goro_send(c, 0);
    goro_send(c, 1);
    queue_senders(c, 2);
    for (int i = 0; i < WAITERS; i++) {
        CHECK_EQ(goro_recv(c), i);
        CHECK_EQ(goro_len(c), 2);
    }
    AWAIT(goro_count() == 0);
}

TEST_PLAIN(close_gives_every_receiver_the_zero_value) {
    chan(int) c = goro_make(int, 0);
    goro_defer_release(c);
    for (int i = 0; i < 600; i++) {
        go(receive_expecting(c, 0, false));
    }
    await_state("chan receive", 600);
    goro_close(c);
    AWAIT(goro_count() == 0);
}

static void send_and_panic(send_chan(int) out) {
    CHECK_PANICS(goro_send(out, 99), "send on closed channel");
}
GORO_FUNC(send_and_panic, send_chan(int));

TEST_PLAIN(close_panics_every_waiting_sender_and_keeps_the_buffer) {
    chan(int) c = goro_make(int, 1);
    goro_defer_release(c);
    goro_send(c, 7);
    for (int i = 0; i < WAITERS; i++) {
        go(send_and_panic(c));
    }
    await_state("chan send", WAITERS);
    goro_close(c);
    AWAIT(goro_count() == 0);
    receive_expecting(c, 7, true);
    receive_expecting(c, 0, false);
}

TEST_PLAIN(a_value_handed_over_before_close_is_kept) {
    chan(int) c = goro_make(int, 0);
    goro_defer_release(c);
    go(receive_expecting(c, 5, true));
    await_state("chan receive", 1);
    goro_send(c, 5);
    goro_close(c);
    AWAIT(goro_count() == 0);
}

TEST_PLAIN(a_sender_served_before_close_does_not_panic) {
    chan(int) c = goro_make(int, 0);
    goro_defer_release(c);
    go(goro_send(c, 5));
    await_state("chan send", 1);
    CHECK_EQ(goro_recv(c), 5);
    goro_close(c);
    AWAIT(goro_count() == 0);
}

TEST_ONCE(a_closed_channel_drains_and_then_yields_zero_for_ever) {
    chan(int) c = goro_make(int, 4);
    goro_defer_release(c);
    goro_send(c, 1);
    goro_send(c, 2);
    goro_close(c);
    CHECK_EQ(goro_len(c), 2);
    receive_expecting(c, 1, true);
    receive_expecting(c, 2, true);
    receive_expecting(c, 0, false);
    CHECK_EQ(goro_recv(c), 0);
}

TEST_ONCE(misuse_panics_and_leaves_the_channel_usable) {
    chan(int) nil = NULL;
    CHECK_STR(goro_try(goro_close(nil)), "close of nil channel");
    chan(int) c = goro_make(int, 2);
    goro_defer_release(c);
    goro_send(c, 1);
    goro_close(c);
    CHECK_STR(goro_try(goro_close(c)), "close of closed channel");
    CHECK_STR(goro_try(goro_send(c, 2)), "send on closed channel");
    receive_expecting(c, 1, true);
    receive_expecting(c, 0, false);
}

TEST_PLAIN(the_nil_channel_blocks_for_ever) {
    chan(int) nil = NULL;
    go(goro_send(nil, 1));
    go(goro_recv(nil));
    await_state("chan send (nil chan)", 1);
    await_state("chan receive (nil chan)", 1);
    CHECK_EQ(goro_shutdown(5 * GORO_MS, NULL, NULL), -ETIMEDOUT);
    CHECK_EQ(goro_count(), 2);
}
