// The runnable tasks of a deterministic run: a heap, with the lowest rank first.
#ifndef GORO_SIM_LINEUP_H
#define GORO_SIM_LINEUP_H

#include "sched/task.h"

struct contender {
    uint64_t rank;
    uint64_t id; // breaks ties, so that the order of arrival does not matter
    struct task *task;
};

struct lineup {
    struct contender *heap;
    size_t count, room;
};

void goro__lineup_add(struct lineup *lineup, struct contender contender);

// There must be one.
struct contender goro__lineup_take(struct lineup *lineup);

void goro__lineup_free(struct lineup *lineup);

#endif
