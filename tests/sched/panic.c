// Deferred calls, panics and recovery.
#include "../support/goroutines.h"

#include <stdio.h>

static char trail[32];

static void mark(char letter) {
    trail[strlen(trail)] = letter;
}
GORO_FUNC(mark, char);

static void fail_with(const char *text) {
    goro_panic(text);
}
GORO_FUNC(fail_with, const char *);

TEST_ONCE(deferred_calls_run_last_first_with_the_arguments_they_were_given) {
    {
        char letter = 'a';
        defer(mark(letter++));
        defer(mark(letter++));
        mark(letter);
    }
    CHECK_STR(trail, "cba");
}

static size_t leave_in_every_way(void) {
    defer(mark('r'));
    for (int i = 0;; i++) {
        defer(mark(i == 0 ? 'c' : 'b'));
        if (i == 0) continue;
        break;
    }
    {
        defer(mark('g'));
        goto out;
    }
out:
    return strlen(trail);
}

TEST_ONCE(deferred_calls_run_however_the_block_is_left) {
    CHECK_EQ(leave_in_every_way(), 3);
    CHECK_STR(trail, "cbgr");
}

TEST_ONCE(try_yields_null_when_nothing_panics) {
    CHECK_STR(goro_try(mark('a')), NULL);
    CHECK_STR(trail, "a");
}

static void descend(char letter) {
    defer(mark(letter));
    if (letter < 'c') descend((char)(letter + 1));
    if (letter == 'c') goro_panic("bottom");
    mark('!');
}
GORO_FUNC(descend, char);

static void check_unwinding(void) {
    {
        defer(mark('z'));
        CHECK_STR(goro_try(descend('a')), "bottom");
        CHECK_STR(trail, "cba");
    }
    CHECK_STR(trail, "cbaz");
}

TEST_ONCE(a_panic_runs_deferred_calls_up_to_the_nearest_try) {
    check_unwinding();
}

TEST_PLAIN_ONCE(a_plain_thread_defers_panics_and_recovers) {
    check_unwinding();
}

static void scrub_and_free(char *text) {
    explicit_bzero(text, strlen(text));
    free(text);
}
GORO_FUNC(scrub_and_free, char *);

static void panic_from_a_buffer(size_t length) {
    char *text = calloc(length + 1, 1);
    CHECK(text);
    memset(text, 'x', length);
    defer(scrub_and_free(text));
    goro_panic(text);
}
GORO_FUNC(panic_from_a_buffer, size_t);

TEST_ONCE(the_text_of_a_panic_is_copied_whole_before_deferred_calls_run) {
    for (size_t length = 0; length < 10000; length = length * 3 + 1) {
        const char *text = goro_try(panic_from_a_buffer(length));
        CHECK(text);
        CHECK_EQ(strspn(text, "x"), length);
        CHECK_EQ(strlen(text), length);
    }
}

static void pass_on(void) {
    goro_panic(goro_try(fail_with("again")));
}
GORO_FUNC(pass_on);

TEST_ONCE(a_recovered_text_may_be_raised_again) {
    CHECK_STR(goro_try(pass_on()), "again");
}

static void panic_while_deferring(bool already_panicking) {
    defer(mark('b'));
    defer(fail_with("second"));
    defer(mark('a'));
    if (already_panicking) goro_panic("first");
}
GORO_FUNC(panic_while_deferring, bool);

TEST_ONCE(a_panic_in_a_deferred_call_takes_over_and_the_rest_still_run_once) {
    CHECK_STR(goro_try(panic_while_deferring(true)), "second");
    CHECK_STR(goro_try(panic_while_deferring(false)), "second");
    CHECK_STR(trail, "abab");
}

static void recover_inner(void) {
    CHECK_STR(goro_try(fail_with("inner")), "inner");
}
GORO_FUNC(recover_inner);

static void recover_while_panicking(void) {
    defer(recover_inner());
    goro_panic("outer");
}
GORO_FUNC(recover_while_panicking);

TEST_ONCE(a_panic_recovered_inside_a_deferred_call_leaves_the_outer_one_going) {
    CHECK_STR(goro_try(recover_while_panicking()), "outer");
}

static void panic_on_the_move(const char *text) {
    defer(migrate());
    migrate();
    goro_panic(text);
}
GORO_FUNC(panic_on_the_move, const char *);

static void recover_own_panic(int number, send_chan(goro_unit) done) {
    char text[16];
    snprintf(text, sizeof text, "number %d", number);
    const char *recovered = goro_try(panic_on_the_move(text));
    goro_yield();
    CHECK_STR(recovered, text);
    notify(done);
}
GORO_FUNC(recover_own_panic, int, send_chan(goro_unit));

TEST(a_panic_follows_its_goroutine_from_thread_to_thread) {
    chan(goro_unit) done = goro_make(goro_unit, 0);
    goro_defer_release(done);
    for (int i = 0; i < 4; i++) {
        go(recover_own_panic(i, done));
    }
    await_notices(done, 4);
}

static void say(const char *text) {
    fputs(text, stderr);
}
GORO_FUNC(say, const char *);

static void doomed(void) {
    defer(say("cleaned up\n"));
    goro_panic("boom");
}
GORO_FUNC(doomed);

static void start_doomed(void) {
    go(doomed());
    goro_sleep(GORO_HOUR);
}
GORO_FUNC(start_doomed);

CHILD(panics_under_the_try_of_another_goroutine) {
    goro_try(start_doomed());
}

TEST_PLAIN(an_unrecovered_panic_runs_deferred_calls_and_names_the_goroutine) {
    struct outcome outcome = RUN_CHILD(panics_under_the_try_of_another_goroutine);
    CHECK_EQ(outcome.status, 2);
    CHECK_CONTAINS(outcome.output, "cleaned up\npanic: boom");
    CHECK_CONTAINS(outcome.output, "doomed, started at " __FILE__ ":");
}

CHILD_PLAIN(panics_on_a_plain_thread) {
    doomed();
}

TEST_PLAIN_ONCE(an_unrecovered_panic_on_a_plain_thread_ends_the_process) {
    CHECK_CHILD(panics_on_a_plain_thread, 2, "cleaned up\npanic: boom");
}
