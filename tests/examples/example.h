// To test an example, add a .c file to this folder and include this header.
#ifndef GORO_TESTS_EXAMPLE_H
#define GORO_TESTS_EXAMPLE_H

#include "harness.h"

// The path of the program built from examples/NAME.c.
#define EXAMPLE(name) BUILD_FOLDER "/examples/" name

// Runs it with the given arguments, at the test's GOMAXPROCS, and yields a struct outcome.
#define RUN_EXAMPLE(name, ...) \
    test_run_program((const char *[]){EXAMPLE(name), __VA_ARGS__ __VA_OPT__(, ) NULL}, NULL)

// Checks the exit status and the whole output.
#define CHECK_OUTCOME(run, expected_status, expected_output) \
    do { \
        struct outcome checked = run; \
        CHECK_STR(checked.output, expected_output); \
        CHECK_EQ(checked.status, expected_status); \
    } while (0)

#endif
