// A goroutine that blocks outside goro gives up its processor and keeps its thread.
#include "../support/goroutines.h"

#include <sys/resource.h>

static void block(sem_t *gate, bool announce, atomic_int *blocked) {
    pid_t thread = gettid();
    errno = EDOM;
    if (announce) goro_blocking_begin();
    ++*blocked;
    raw_wait(gate);
    if (announce) goro_blocking_end();
    CHECK_EQ(errno, EDOM);
    CHECK_EQ(gettid(), thread);
}
GORO_FUNC(block, sem_t *, bool, atomic_int *);

static void tick_while_blocked(int count, bool announce) {
    sem_t gate;
    sem_init(&gate, 0, 0);
    atomic_int blocked = 0;
    for (int i = 0; i < count; i++) {
        go(block(&gate, announce, &blocked));
    }
    AWAIT(blocked == count);
    for (int i = 0; i < count; i++) {
        goro_sleep(10 * GORO_US);
        sem_post(&gate);
    }
    AWAIT(goro_count() == 1);
}

TEST(timers_fire_while_unannounced_calls_block_every_processor) {
    tick_while_blocked(100, false);
}

TEST(timers_fire_while_announced_calls_block_every_processor) {
    tick_while_blocked(100, true);
}

TEST_ONCE(hand_off_works_with_no_descriptor_to_spare) {
    struct rlimit usual;
    CHECK_EQ(getrlimit(RLIMIT_NOFILE, &usual), 0);
    CHECK_EQ(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max}), 0);
    tick_while_blocked(20, false);
    CHECK_EQ(setrlimit(RLIMIT_NOFILE, &usual), 0);
}

TEST_ONCE(threads_are_reused_from_one_burst_to_the_next) {
    for (int burst = 0; burst < 20; burst++) {
        tick_while_blocked(10, true);
    }
    CHECK(thread_count() < 40);
}

TEST_PLAIN_ONCE(a_plain_thread_may_announce_a_call) {
    sem_t gate;
    sem_init(&gate, 0, 1);
    atomic_int blocked = 0;
    block(&gate, true, &blocked);
}

TEST(short_announced_calls_make_no_threads_pile_up) {
    for (int i = 0; i < 20000; i++) {
        goro_blocking_begin();
        defer(goro_blocking_end());
    }
    CHECK(thread_count() < 30);
}

TEST(goro_calls_work_inside_an_announcement) {
    chan(goro_unit) done = goro_make(goro_unit, 0);
    goro_defer_release(done);
    for (int i = 0; i < 20; i++) {
        goro_blocking_begin();
        defer(goro_blocking_end());
        go(notify(done));
        await_notices(done, 1);
    }
}

static void receive_then_write(recv_chan(char) in, int file) {
    char byte = goro_recv(in);
    CHECK_EQ(write(file, &byte, 1), 1);
}
GORO_FUNC(receive_then_write, recv_chan(char), int);

TEST(a_goroutine_woken_just_before_its_waker_blocks_still_runs) {
    int ends[2];
    CHECK_EQ(pipe(ends), 0);
    chan(char) c = goro_make(char, 0);
    goro_defer_release(c);
    for (char sent = 0; sent < 20; sent++) {
        go(receive_then_write(c, ends[1]));
        goro_yield();
        goro_send(c, sent);
        char byte;
        CHECK_EQ(read(ends[0], &byte, 1), 1);
        CHECK_EQ(byte, sent);
    }
}

static void park_holding(pthread_mutex_t *mutex, int *total) {
    for (int i = 0; i < 3; i++) {
        CHECK_EQ(pthread_mutex_lock(mutex), 0);
        int before = *total;
        goro_yield();
        goro_sleep(100 * GORO_US);
        *total = before + 1;
        CHECK_EQ(pthread_mutex_unlock(mutex), 0);
    }
}
GORO_FUNC(park_holding, pthread_mutex_t *, int *);

TEST(goroutines_that_park_holding_a_pthread_mutex_all_finish) {
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    int total = 0;
    goro_wg holders = {0};
    for (int i = 0; i < 30; i++) {
        goro_wg_go(&holders, park_holding(&mutex, &total));
    }
    goro_wg_wait(&holders);
    CHECK_EQ(total, 90);
}

TEST_ONCE(spare_threads_exit) {
    tick_while_blocked(60, true);
    while (thread_count() > 12) {
        goro_sleep(20 * GORO_MS);
    }
    tick_while_blocked(20, false);
}
