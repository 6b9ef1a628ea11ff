#include "program.h"

#include <stdio.h>

static int below(int limit) {
    return (int)test_random_below((size_t)limit);
}

static struct step random_step(void) {
    static const enum operation weighted[] = {
        OP_PLAIN,          OP_PLAIN,          OP_PLAIN,          OP_SELECT, OP_SELECT, OP_SELECT,
        OP_SELECT_DEFAULT, OP_SELECT_TIMEOUT, OP_SELECT_TIMEOUT, OP_CLOSE,  OP_LEN};
    struct step step = {.operation = weighted[below(sizeof weighted / sizeof *weighted)]};
    bool selects = step.operation >= OP_SELECT && step.operation <= OP_SELECT_TIMEOUT;
    step.case_count = selects ? 1 + below(MOST_CASES) : 1;
    for (int i = 0; i < step.case_count; i++) {
        step.cases[i] = (struct step_case){below(2), below(16) ? below(CHANNELS) : NIL};
    }
    return step;
}

static struct program random_program(int actor_count, int longest) {
    struct program program = {.actor_count = actor_count};
    for (int i = 0; i < CHANNELS; i++) {
        program.capacity[i] = below(2) * (1 + below(MOST_CAPACITY));
    }
    int locking = below(4); // none; none; the mutex; the other lock
    for (int actor = 0; actor < actor_count; actor++) {
        struct step *steps = program.steps[actor];
        int count = program.step_count[actor] = 1 + below(longest);
        for (int i = 0; i < count; i++) {
            steps[i] = random_step();
        }
        if (locking < 2 || count < 2) continue;
        int first = below(count - 1);
        enum operation lock = locking == 2 ? OP_LOCK : below(2) ? OP_WRITE_LOCK : OP_READ_LOCK;
        steps[first] = (struct step){.operation = lock};
        steps[first + 1 + below(count - 1 - first)] = (struct step){.operation = OP_UNLOCK};
    }
    return program;
}

// The size is chosen first, or nearly all the programs that cannot deadlock would be tiny.
struct program generate_program(void) {
    int actor_count = 2 + below(MOST_ACTORS - 1), longest = 3 + below(MOST_STEPS - 2);
    for (;;) {
        struct program program = random_program(actor_count, longest);
        if (interpret(&program) > 1) return program;
    }
}

static void print_result(const struct step *step, int result) {
    if (result == PANICKED || result == FELL_BACK) {
        puts(result == PANICKED ? " => panic" : " => no case");
    } else if (step->operation <= OP_SELECT_TIMEOUT) {
        printf(" => case %d, received %d\n", result / 32 - 1, result % 32);
    } else {
        printf(" => %d\n", result);
    }
}

void print_program(const struct program *program, const struct outcome_of_run *outcome) {
    static const char *const names[] = {
        "do",  "select", "select or default", "select or time out", "close",
        "len", "lock",   "lock for writing",  "lock for reading",   "unlock"};
    static const char *const channels[] = {"a", "b", "nil"};
    for (int i = 0; i < CHANNELS; i++) {
        printf("channel %s: capacity %d, ends with [%d %d]\n", channels[i], program->capacity[i],
               outcome->buffers[i][0], outcome->buffers[i][1]);
    }
    for (int actor = 0; actor < program->actor_count; actor++) {
        for (int i = 0; i < program->step_count[actor]; i++) {
            const struct step *step = &program->steps[actor][i];
            printf("actor %d: %s", actor, names[step->operation]);
            for (const struct step_case *c = step->cases; c < step->cases + step->case_count; c++) {
                if (step->operation > OP_SELECT_TIMEOUT) {
                    printf(" %s", channels[c->channel]);
                } else if (c->sends) {
                    printf(" (%s <- %d)", channels[c->channel], value_of(actor, i));
                } else {
                    printf(" (<-%s)", channels[c->channel]);
                }
            }
            print_result(step, outcome->results[actor][i]);
        }
    }
}
