// Guards: address space below a stack that faults when touched.
#ifndef GORO_STACK_GUARD_H
#define GORO_STACK_GUARD_H

#include "platform/compiler.h"

// What stack probes on AArch64 assume, and wide enough for most frames that have no probes.
enum { GUARD_SIZE = 64 << 10 };

// Returns 0 or a negative errno value.
int goro__guard_install(void *guard);

#endif
