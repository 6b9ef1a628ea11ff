// Guards: address space below a stack that faults when touched.
#ifndef GORO_STACK_GUARD_H
#define GORO_STACK_GUARD_H

#include "stack/arena.h"

// Says whether the kernel makes guards in the page table. It may put one at `guard` to find out.
bool goro__guard_markers_work(char *guard);

// Gives reserved stacks of one arena their guards and top pages, as far as that works.
void goro__prepare_batch(const struct stack *stacks, size_t count);

// Records that the slots have lost their guards.
void goro__guards_forget(const struct run *run);

// How many guards may be armed. Each adds two mappings.
size_t goro__guard_budget(void);

#endif
