// Generated programs on real threads, briefly or for STRESS_SECONDS; and the interpreter itself.
#include "program.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { RUNS_EACH = 24, BIASING_USES = 70 };

// Gives the others a moment to be stolen or started, so that the steps overlap.
static void line_up(atomic_int *arrived, int count) {
    ++*arrived;
    int64_t end = goro_now() + (goro_duration)test_random_below(20 * GORO_US);
    while (*arrived < count && goro_now() < end) {}
}

static void dawdle(void) {
    size_t choice = test_random_below(64);
    if (choice == 0) goro_sleep((goro_duration)test_random_below(10 * GORO_US));
    if (choice >= 48) goro_yield();
    for (volatile size_t spins = choice % 2 * test_random_below(200); spins > 0; spins--) {}
}

TEST(generated_programs_end_only_as_go_allows) {
    const char *seconds = getenv("STRESS_SECONDS");
    int64_t end = goro_now() + (seconds ? strtol(seconds, NULL, 10) * GORO_SECOND : 300 * GORO_MS);
    size_t programs = 0, allowed = 0, seen = 0;
    do {
        struct program program = generate_program();
        allowed += interpret(&program);
        for (int i = 0; i < RUNS_EACH; i++) {
            check_run(&program, &(struct run_style){i == 0, i % 2 * BIASING_USES, line_up, dawdle},
                      &seen);
        }
        programs++;
    } while (goro_now() < end);
    printf("%zu programs, %d runs of each; saw %zu of the %zu outcomes allowed\n", programs,
           RUNS_EACH, seen, allowed);
}

#define SEND(operation) ((struct step){operation, 1, {{true, 0}}})
#define RECEIVE(operation) ((struct step){operation, 1, {{false, 0}}})

static struct program pair(struct step first, struct step second) {
    return (struct program){.actor_count = 2, .step_count = {1, 1}, .steps = {{first}, {second}}};
}

static bool allows(int first, int second) {
    return is_allowed(&(struct outcome_of_run){.results = {{(uint8_t)first}, {(uint8_t)second}}},
                      &(size_t){0});
}

TEST_PLAIN_ONCE(the_interpreter_lets_a_value_pass_or_both_time_out_but_never_half_of_each) {
    struct program program = pair(SEND(OP_SELECT_TIMEOUT), RECEIVE(OP_SELECT_TIMEOUT));
    CHECK_EQ(interpret(&program), 2);
    CHECK(allows(case_result(0, 0), case_result(0, value_of(0, 0))));
    CHECK(allows(FELL_BACK, FELL_BACK));
    CHECK(!allows(case_result(0, 0), FELL_BACK));
}

TEST_PLAIN_ONCE(the_interpreter_never_lets_two_selects_with_defaults_meet) {
    struct program program = pair(SEND(OP_SELECT_DEFAULT), RECEIVE(OP_SELECT_DEFAULT));
    CHECK_EQ(interpret(&program), 1);
    CHECK(allows(FELL_BACK, FELL_BACK));
}

TEST_PLAIN_ONCE(the_interpreter_makes_a_close_end_a_send_with_a_panic) {
    struct program program = pair(SEND(OP_PLAIN), SEND(OP_CLOSE));
    CHECK_EQ(interpret(&program), 1);
    CHECK(allows(PANICKED, 0));
}

TEST_PLAIN_ONCE(the_interpreter_rejects_a_program_that_may_deadlock) {
    struct program program = pair(SEND(OP_PLAIN), RECEIVE(OP_SELECT_DEFAULT));
    CHECK_EQ(interpret(&program), 0);
}
