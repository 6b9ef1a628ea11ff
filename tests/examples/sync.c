// The examples of locks, lazy set-up and bounded concurrency.
#include "example.h"

#include <string.h>

TEST_PLAIN(bank_loses_no_update_and_passes_every_audit) {
    CHECK_OUTCOME(RUN_EXAMPLE("bank"), 0,
                  "mutex: the balance is 8000\n"
                  "rwmutex: 7000 in checking and 1000 in savings\n"
                  "auditor 1: 1000 of 1000 audits passed\n"
                  "auditor 2: 1000 of 1000 audits passed\n"
                  "auditor 3: 1000 of 1000 audits passed\n"
                  "auditor 4: 1000 of 1000 audits passed\n");
}

TEST_PLAIN(lazy_builds_its_table_once) {
    CHECK_OUTCOME(RUN_EXAMPLE("lazy"), 0,
                  "building the table\n4 primes below 10\n25 primes below 100\n"
                  "168 primes below 1000\n1229 primes below 10000\n9592 primes below 100000\n");
}

TEST_PLAIN(bounded_runs_every_job_within_the_limit) {
    struct outcome outcome = RUN_EXAMPLE("bounded");
    CHECK_EQ(outcome.status, 0);
    const char *starts[] = {"channel: 20 jobs, at most ", "wait group: 20 jobs, at most ",
                            "worker pool: 20 jobs, at most "};
    for (size_t i = 0; i < 3; i++) {
        CHECK_CONTAINS(outcome.output, starts[i]);
        const char *most = strstr(outcome.output, starts[i]) + strlen(starts[i]);
        CHECK(most[0] >= '1' && most[0] <= '3' && most[1] == ' ');
    }
}
