// When no thread is to be had, work waits. The program is linked with --wrap=pthread_create.
#include "../support/goroutines.h"
#include "../support/wrap.h"

static atomic_bool refusing;
static atomic_int refusals;

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes,
     void *(*body)(void *), void *arg) {
    if (!refusing) return real_pthread_create(thread, attributes, body, arg);
    refusals++;
    return EAGAIN;
}

static sem_t gate;
static atomic_int entered;

static void block_at_gate(void) {
    entered++;
    raw_wait(&gate);
}
GORO_FUNC(block_at_gate);

static void start_blockers(int count) {
    sem_init(&gate, 0, 0);
    for (int i = 0; i < count; i++) {
        go(block_at_gate());
    }
}

static void release_blockers(int count) {
    for (int i = 0; i < count; i++) {
        sem_post(&gate);
    }
    AWAIT(goro_count() == 0);
    CHECK_EQ(entered, count);
}

TEST_ONCE(max_threads_returns_the_previous_limit) {
    CHECK_EQ(goro_max_threads(0), 10000);
    CHECK_EQ(goro_max_threads(50), 10000);
    CHECK_EQ(goro_max_threads(-1), 50);
    CHECK_EQ(goro_max_threads(0), 50);
}

TEST_PLAIN(at_the_limit_work_waits_for_a_thread) {
    goro_max_threads(4);
    start_blockers(20);
    AWAIT(entered >= 4);
    raw_sleep(40 * GORO_MS);
    CHECK_EQ(entered, 4);
    sem_post(&gate);
    AWAIT(entered == 5);
    release_blockers(20);
}

TEST_PLAIN(raising_the_limit_starts_the_work_that_waited) {
    goro_max_threads(2);
    start_blockers(10);
    AWAIT(entered == 2);
    raw_sleep(25 * GORO_MS);
    goro_max_threads(10);
    AWAIT(entered == 10);
    release_blockers(10);
}

static void work_in_every_way(void) {
    compute_for(12 * GORO_MS);
    goro_sleep(GORO_MS);
    raw_sleep(2 * GORO_MS);
    goro_yield();
    entered++;
}
GORO_FUNC(work_in_every_way);

TEST_PLAIN(one_thread_is_enough_for_work_that_ends) {
    goro_max_threads(1);
    for (int i = 0; i < 4; i++) {
        go(work_in_every_way());
    }
    AWAIT(entered == 4);
}

static void wait_while_locked(void) {
    goro_lock_thread();
    defer(goro_unlock_thread());
    goro_sleep(GORO_MS);
    entered++;
}
GORO_FUNC(wait_while_locked);

TEST_PLAIN(more_goroutines_than_the_limit_take_turns_at_locking_a_thread) {
    goro_max_threads(2);
    for (int i = 0; i < 12; i++) {
        go(wait_while_locked());
    }
    AWAIT(entered == 12);
}

static void lock_and_unlock_between_waits(void) {
    for (int i = 0; i < 6; i++) {
        goro_lock_thread();
        pid_t thread = gettid();
        if (i % 2) goro_sleep(GORO_US);
        CHECK_EQ(gettid(), thread);
        goro_unlock_thread();
        if (i % 3 == 2) goro_yield();
    }
    entered++;
}
GORO_FUNC(lock_and_unlock_between_waits);

TEST_PLAIN(a_thread_that_was_unlocked_stops_counting_against_the_limit) {
    goro_max_threads(1);
    for (int i = 0; i < 6; i++) {
        go(lock_and_unlock_between_waits());
    }
    AWAIT(entered == 6);
}

static void start_runtime_then_refuse(void) {
    go(goro_sleep(GORO_US));
    AWAIT(goro_count() == 0);
    refusing = true;
}

TEST_PLAIN(when_the_system_refuses_threads_blocking_calls_queue_and_complete) {
    start_runtime_then_refuse();
    start_blockers(40);
    AWAIT(refusals > 0);
    release_blockers(40);
}

TEST_PLAIN(threads_are_asked_for_again_after_a_refusal) {
    start_runtime_then_refuse();
    start_blockers(40);
    AWAIT(refusals > 0);
    refusing = false;
    AWAIT(entered == 40);
    release_blockers(40);
}

static void *relent(void *arg) {
    while (refusals == 0) {
        raw_sleep(GORO_MS);
    }
    refusing = false;
    return arg;
}

TEST_PLAIN_ONCE(a_refusal_of_the_very_first_thread_only_delays_the_start) {
    pthread_t thread = start_thread(relent, NULL);
    refusing = true;
    start_blockers(3);
    AWAIT(entered == 3);
    release_blockers(3);
    join_thread(thread);
}
