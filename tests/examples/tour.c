// The small examples, and the tour that shows them.
#include "example.h"

#include <string.h>

TEST_PLAIN(pipeline_sums_the_squares_in_order) {
    CHECK_OUTCOME(RUN_EXAMPLE("pipeline"), 0,
                  "1 + 4 + 9 + 16 + 25 + 36 + 49 + 64 + 81 + 100 = 385\n");
}

TEST_PLAIN(sieve_prints_the_primes_below_100) {
    CHECK_OUTCOME(RUN_EXAMPLE("sieve"), 0,
                  "2 3 5 7 11 13 17 19 23 29 31 37 41 43 47 53 59 61 67 71 73 79 83 89 97\n");
}

TEST_PLAIN(abc_prints_in_turn) {
    CHECK_OUTCOME(RUN_EXAMPLE("abc"), 0, "A B C\nA B C\nA B C\nA B C\nA B C\n");
}

TEST_PLAIN(million_parks_and_wakes_as_many_as_asked) {
    struct outcome outcome = RUN_EXAMPLE("million", "2500");
    CHECK_CONTAINS(outcome.output, "2500 goroutines parked");
    CHECK_CONTAINS(outcome.output, "woke them all");
    CHECK_EQ(outcome.status, 0);
}

TEST_PLAIN_ONCE(million_refuses_what_is_not_a_count) {
    const char *wrong[] = {"", "0", "-5", "many", "1e6", "1,000", "99999999999999999999"};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
        struct outcome outcome = RUN_EXAMPLE("million", wrong[i]);
        CHECK_CONTAINS(outcome.output, "usage: million");
        CHECK_EQ(outcome.status, 2);
    }
}

TEST_PLAIN_ONCE(demo_ends_by_counting_the_sources) {
#ifdef TEST_EMULATOR
    SKIP("the script runs the examples without the emulator");
#endif
    const char *command[] = {SOURCE_FOLDER "/examples/demo.sh", BUILD_FOLDER, NULL};
    struct outcome outcome = test_run_program(command, NULL);
    CHECK_CONTAINS(outcome.output, " files\n");
    CHECK(!strstr(outcome.output, "CMakeFiles") && !strstr(outcome.output, ".git/"));
    CHECK_EQ(outcome.status, 0);
}
