// Stacks: address space with a guard below it, which the kernel commits as it is touched.
// None of these calls into libc's allocator, so all may be called inside the door.
#ifndef GORO_STACK_STACK_H
#define GORO_STACK_STACK_H

#include "platform/compiler.h"

#define STACK_SIZE_MIN ((size_t)16 << 10)
#define STACK_SIZE_MAX ((size_t)1 << 30)

struct stack {
    char *top;           // aligned to a cache line
    struct arena *arena; // where it was carved from
};

// The size that a request for `size` bytes is rounded up to.
size_t goro__stack_round_size(size_t size);

// Reserves at least `size` bytes, which must be in range. Returns 0 or a negative errno value.
int goro__stack_reserve(size_t size, struct stack *stack);
void goro__stack_release(struct stack stack);

size_t goro__stack_size(struct stack stack);

// Finds the stack whose guard holds `address`. Safe in a signal handler.
bool goro__stack_find_by_guard(const void *address, struct stack *stack);

// Visits every reserved stack. None may be reserved or released meanwhile.
void goro__stack_each(void (*visit)(struct stack stack, void *arg), void *arg);

// Unmaps every stack, reserved or not.
void goro__stack_free_all(void);

#endif
