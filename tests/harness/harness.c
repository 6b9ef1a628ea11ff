// The main function of every test program, and the checks.
#include "harness.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { EXIT_USAGE = 64, EXIT_SKIPPED = 77 };

static struct test *tests;
static _Atomic uint64_t random_state;

static struct test *find_test(const char *name) {
    struct test *test = tests;
    while (test && strcmp(test->name, name) != 0) {
        test = test->next;
    }
    return test;
}

void test_register(struct test *test) {
    if (find_test(test->name)) {
        FAIL("two tests are named %s", test->name);
    }
    test->next = tests;
    tests = test;
}

void test_fail(const char *site, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: FAILED: ", site);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    _exit(EXIT_FAILURE);
}

void test_skip(const char *reason) {
    fprintf(stderr, "skipped: %s\n", reason);
    _exit(EXIT_SKIPPED);
}

void test_check_string(const char *site, const char *what, const char *actual,
                       const char *expected) {
    if (actual && expected ? strcmp(actual, expected) != 0 : actual != expected) {
        test_fail(site, "%s is \"%s\", expected \"%s\"", what, actual ? actual : "(null)",
                  expected ? expected : "(null)");
    }
}

void test_check_contains(const char *site, const char *what, const char *actual, const char *part) {
    if (!actual || !strstr(actual, part)) {
        test_fail(site, "%s lacks \"%s\"; it is:\n%s", what, part, actual ? actual : "(null)");
    }
}

// SplitMix64, whose state is a counter and so can be shared without a lock.
uint64_t test_random(void) {
    uint64_t x = atomic_fetch_add_explicit(&random_state, 0x9e3779b97f4a7c15, memory_order_relaxed);
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
}

size_t test_random_below(size_t limit) {
    return test_random() % limit;
}

// The seed is printed first, so that a crash or a timeout shows it too. Children inherit it.
static void choose_seed(const struct test *test) {
    char fresh[24];
    snprintf(fresh, sizeof fresh, "%" PRIu64, (uint64_t)time(NULL) * 100003 + (uint64_t)getpid());
    setenv("TEST_SEED", fresh, false);
    const char *seed = getenv("TEST_SEED");
    CHECK(seed);
    random_state = strtoull(seed, NULL, 10);
    if (test->procs) {
        printf("TEST_SEED=%s\n", seed);
    }
}

static int run_body(void *test) {
    ((struct test *)test)->body();
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc == 2 && strcmp(argv[1], "--list") == 0) {
        for (const struct test *test = tests; test; test = test->next) {
            if (test->procs) {
                printf("%s %s\n", test->name, test->procs);
            }
        }
        return EXIT_SUCCESS;
    }

    struct test *test = argc == 2 ? find_test(argv[1]) : NULL;
    if (!test) {
        fprintf(stderr, "usage: %s --list | NAME\n", argv[0]);
        return EXIT_USAGE;
    }
    choose_seed(test);
    return test->in_goroutine ? goro_run(run_body, test) : run_body(test);
}
