// Threads that the program made itself use goro as goroutines do.
#include "../support/goroutines.h"

#include <signal.h>

enum { THREADS = 4, EXCHANGES = 300 };

static void double_each(recv_chan(int) in, send_chan(int) out) {
    goro_range(n, in) {
        goro_send(out, 2 * n);
    }
}
GORO_FUNC(double_each, recv_chan(int), send_chan(int));

static void *talk_to_a_goroutine(void *barrier) {
    pthread_barrier_wait(barrier);
    chan(int) requests = goro_make(int, 0), replies = goro_make(int, 0);
    goro_defer_release(requests);
    goro_defer_release(replies);
    go(double_each(requests, replies));
    for (int sent = 0, received = 0; received < EXCHANGES;) {
        goro_select {
            on_send(requests, sent) {
                sent++;
            }
            on_recv(replies, n) {
                CHECK_EQ(n, 2 * received++);
            }
        } goro_end;
    }
    goro_yield();
    goro_close(requests);
    return NULL;
}

TEST_PLAIN(threads_start_the_runtime_together_then_spawn_and_select) {
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, THREADS);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        threads[i] = start_thread(talk_to_a_goroutine, &barrier);
    }
    for (int i = 0; i < THREADS; i++) {
        join_thread(threads[i]);
    }
    AWAIT(goro_count() == 0);
}

static void *send_numbers(void *channel) {
    send_chan(int) out = channel;
    for (int i = 0; i < EXCHANGES; i++) {
        goro_send(out, i);
    }
    goro_close(out);
    return NULL;
}

TEST_PLAIN_ONCE(two_threads_share_a_channel_with_no_goroutine) {
    for (int capacity = 0; capacity < 3; capacity++) {
        chan(int) c = goro_make(int, capacity);
        goro_defer_release(c);
        pthread_t thread = start_thread(send_numbers, c);
        int expected = 0;
        goro_range(n, c) {
            CHECK_EQ(n, expected++);
        }
        CHECK_EQ(expected, EXCHANGES);
        join_thread(thread);
    }
}

static void *spawn_and_exit(void *done) {
    goro_sleep(GORO_US);
    go(notify(done));
    return NULL;
}

TEST_PLAIN(goroutines_outlive_the_threads_that_spawned_them) {
    chan(goro_unit) done = goro_make(goro_unit, 0);
    goro_defer_release(done);
    for (int i = 0; i < 100; i++) {
        join_thread(start_thread(spawn_and_exit, done));
    }
    CHECK_EQ(goro_count(), 100);
    await_notices(done, 100);
}

static atomic_int interruptions;

static void count_interruption(int number) {
    interruptions += number == SIGUSR1;
}

static void interrupt_then_send(pthread_t thread, send_chan(int) out) {
    for (int i = 0; i < 20; i++) {
        goro_sleep(GORO_MS);
        CHECK_EQ(pthread_kill(thread, SIGUSR1), 0);
    }
    goro_send(out, 6);
}
GORO_FUNC(interrupt_then_send, pthread_t, send_chan(int));

TEST_PLAIN_ONCE(a_signal_does_not_cut_short_the_wait_of_a_plain_thread) {
    CHECK_EQ(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_interruption}, NULL), 0);
    chan(int) c = goro_make(int, 0);
    goro_defer_release(c);
    go(interrupt_then_send(pthread_self(), c));
    int64_t start = goro_now();
    goro_sleep(10 * GORO_MS);
    CHECK(goro_now() - start >= 10 * GORO_MS);
    CHECK_EQ(goro_recv(c), 6);
    CHECK(interruptions > 0);
}
