// Locking a goroutine to its thread, and running on the thread's own stack.
#include "../support/goroutines.h"

#include <sys/syscall.h>

#include <signal.h>

static _Atomic pid_t reserved;
static atomic_bool stop;

static void keep_off_the_reserved_thread(void) {
    while (!stop) {
        CHECK(gettid() != reserved);
        goro_sleep(50 * GORO_US);
    }
}
GORO_FUNC(keep_off_the_reserved_thread);

static void wait_on_one_thread(void) {
    chan(goro_unit) done = goro_make(goro_unit, 0);
    goro_defer_release(done);
    pid_t thread = gettid();
    reserved = thread;
    stop = false;
    for (int i = 0; i < 4; i++) {
        go(keep_off_the_reserved_thread());
    }
    for (int i = 0; i < 20; i++) {
        goro_yield();
        CHECK_EQ(gettid(), thread);
        goro_sleep(50 * GORO_US);
        CHECK_EQ(gettid(), thread);
        go(notify(done));
        await_notices(done, 1);
        CHECK_EQ(gettid(), thread);
    }
    compute_for(15 * GORO_MS);
    goro_maxprocs(goro_maxprocs(1));
    stop = true;
    AWAIT(goro_count() == 1);
    CHECK_EQ(gettid(), thread);
}

TEST(a_locked_goroutine_has_its_thread_to_itself_until_the_last_unlock) {
    goro_unlock_thread();
    goro_lock_thread();
    goro_lock_thread();
    goro_unlock_thread();
    wait_on_one_thread();
    goro_unlock_thread();
    migrate();
}

static void relay_locked(recv_chan(int) in, send_chan(int) out) {
    goro_lock_thread();
    defer(goro_unlock_thread());
    pid_t thread = gettid();
    goro_range(n, in) {
        goro_send(out, n + 1);
        CHECK_EQ(gettid(), thread);
    }
    goro_close(out);
}
GORO_FUNC(relay_locked, recv_chan(int), send_chan(int));

TEST(locked_goroutines_hand_values_to_each_other) {
    chan(int) first = goro_make(int, 0), last = goro_retain(first);
    goro_defer_release(first);
    for (int i = 0; i < 5; i++) {
        chan(int) next = goro_make(int, 0);
        go(relay_locked(last, next));
        goro_release(last);
        last = next;
    }
    goro_defer_release(last);
    for (int i = 0; i < 100; i++) {
        goro_send(first, i);
        CHECK_EQ(goro_recv(last), i + 5);
    }
    goro_close(first);
    CHECK(!goro_recv_ok(last, NULL));
}

static void end_locked(send_chan(pid_t) thread) {
    goro_lock_thread();
    goro_send(thread, gettid());
}
GORO_FUNC(end_locked, send_chan(pid_t));

TEST(a_goroutine_that_ends_locked_takes_its_thread_with_it) {
    chan(pid_t) threads = goro_make(pid_t, 0);
    goro_defer_release(threads);
    goro_max_threads(20);
    for (int i = 0; i < 40; i++) {
        go(end_locked(threads));
        pid_t thread = goro_recv(threads);
        AWAIT(syscall(SYS_tgkill, getpid(), thread, 0) != 0);
    }
}

static void check_within_thread_stack(void *calls) {
    pthread_attr_t attributes;
    void *base;
    size_t size;
    CHECK_EQ(pthread_getattr_np(pthread_self(), &attributes), 0);
    CHECK_EQ(pthread_attr_getstack(&attributes, &base, &size), 0);
    pthread_attr_destroy(&attributes);
    CHECK((uintptr_t)__builtin_frame_address(0) - (uintptr_t)base < size);
    ++*(int *)calls;
}

static void use_goro_on_thread_stack(void *calls) {
    volatile char more_than_a_goroutine_has[MIB];
    more_than_a_goroutine_has[0] = 1;
    check_within_thread_stack(calls);
    wait_on_one_thread();
    goro_on_thread_stack(check_within_thread_stack, calls);
    CHECK_EQ(more_than_a_goroutine_has[0], 1);
}

TEST(a_function_on_the_thread_stack_is_within_its_bounds_and_may_use_goro) {
    int calls = 0;
    goro_on_thread_stack(use_goro_on_thread_stack, &calls);
    CHECK_EQ(calls, 2);
    migrate();
}

TEST_PLAIN_ONCE(a_plain_thread_is_already_locked_and_on_its_own_stack) {
    int calls = 0;
    goro_lock_thread();
    goro_on_thread_stack(check_within_thread_stack, &calls);
    goro_unlock_thread();
    CHECK_EQ(calls, 1);
}

GORO_FUNC(check_within_thread_stack, void *);
GORO_FUNC(goro_on_thread_stack, void (*)(void *), void *);

static void panic_on_thread_stack(void *calls) {
    defer(check_within_thread_stack(calls));
    goro_panic("from the other stack");
}

TEST(a_panic_passes_from_the_thread_stack_to_the_caller_and_unlocks) {
    int calls = 0;
    for (int i = 0; i < 3; i++) {
        CHECK_PANICS(goro_on_thread_stack(panic_on_thread_stack, &calls), "from the other stack");
        migrate();
    }
    CHECK_EQ(calls, 3);
}

TEST(the_thread_stack_leaves_an_earlier_lock_in_place) {
    int calls = 0;
    goro_lock_thread();
    goro_on_thread_stack(check_within_thread_stack, &calls);
    wait_on_one_thread();
}
