// Plain threads: the program's own, which use goro without running goroutines.
#ifndef GORO_SCHED_THREAD_PLAIN_H
#define GORO_SCHED_THREAD_PLAIN_H

#include "sched/machine.h"

// Blocks the thread until its G is readied, and returns true; or false at the deadline.
bool goro__plain_wait(struct machine *m, int64_t deadline);

// Has goro__clean_up run when g ends, or when the plain thread that it stands for exits.
void goro__request_cleanup(struct goroutine *g);

// At shutdown: cleans up after the calling thread, and stops watching for the exit of others.
void goro__plain_forget_threads(void);

// Notes, in the child of a fork, that the runtime's threads are gone; and what any use then gets.
void goro__mark_forked(void);
NORETURN void goro__refuse_forked(void);

#endif
