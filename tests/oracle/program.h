// Small random programs of channels, selects and locks, and the outcomes that Go's rules allow.
#ifndef GORO_TESTS_ORACLE_PROGRAM_H
#define GORO_TESTS_ORACLE_PROGRAM_H

#include "harness.h"

enum { MOST_ACTORS = 4, MOST_STEPS = 5, MOST_CASES = 3, CHANNELS = 2, MOST_CAPACITY = 2 };
enum { NIL = CHANNELS }; // the index of the nil channel

enum operation {
    OP_PLAIN, // a send or receive, as its one case says
    OP_SELECT,
    OP_SELECT_DEFAULT,
    OP_SELECT_TIMEOUT,
    OP_CLOSE,
    OP_LEN,
    // Each of these yields how often its lock has been taken for writing before.
    OP_LOCK,
    OP_WRITE_LOCK,
    OP_READ_LOCK,
    OP_UNLOCK, // whichever the actor holds
};

struct step {
    enum operation operation;
    int case_count; // 1 for OP_CLOSE and OP_LEN, whose channel is that of the case
    struct step_case {
        bool sends;
        int channel;
    } cases[MOST_CASES];
};

struct program {
    int actor_count;
    int capacity[CHANNELS];
    int step_count[MOST_ACTORS];
    struct step steps[MOST_ACTORS][MOST_STEPS];
};

// No two steps send the same value, and none sends 0.
static inline uint8_t value_of(int actor, int step) {
    return (uint8_t)(1 + actor * MOST_STEPS + step);
}

// The result of a case: which it was, and what it received, which is 0 from a closed channel.
static inline uint8_t case_result(int index, int received) {
    return (uint8_t)(32 * (index + 1) + received);
}

enum { FELL_BACK = 254, PANICKED = 255 };

struct outcome_of_run {
    uint8_t results[MOST_ACTORS][MOST_STEPS];
    uint8_t buffers[CHANNELS][MOST_CAPACITY]; // what is left, oldest first, and then zeros
};

// ---- generate.c

// Returns a program that ends however it is scheduled, with its outcomes in the interpreter.
struct program generate_program(void);
void print_program(const struct program *program, const struct outcome_of_run *outcome);

// ---- interpret.c, which shares nothing with the library

// Finds every outcome, in place of the last program's. Returns how many there are, or 0 if the
// program can deadlock or has too many states.
size_t interpret(const struct program *subject);

// Returns whether the outcome is one of those, and counts it in *distinct if it is new.
bool is_allowed(const struct outcome_of_run *outcome, size_t *distinct);

// ---- run.c

struct run_style {
    bool with_threads; // some actors are plain threads
    int warm_ups;      // uses of each channel beforehand, which bias its lock
    void (*line_up)(_Atomic int *arrived, int count); // called by each actor at its start
    void (*dawdle)(void);                             // and before each step
};

// Runs the program on goro, and fails the test if the outcome is not allowed.
void check_run(const struct program *program, const struct run_style *style, size_t *distinct);

#endif
