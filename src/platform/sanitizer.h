// The hooks for sanitizers. The library is not instrumented; it finds a sanitizer that the user's
// program was linked with through weak symbols.
#ifndef GORO_PLATFORM_SANITIZER_H
#define GORO_PLATFORM_SANITIZER_H

#include "platform/compiler.h"

// NOLINTBEGIN(bugprone-reserved-identifier)
__attribute__((weak)) void __tsan_acquire(void *address);
__attribute__((weak)) void __tsan_release(void *address);
// NOLINTEND(bugprone-reserved-identifier)

// An edge of the memory model: what came before a race_release of an address happens before what
// follows a later race_acquire of it.
static inline void race_release(void *address) {
    if (unlikely(__tsan_release)) __tsan_release(address);
}

static inline void race_acquire(void *address) {
    if (unlikely(__tsan_acquire)) __tsan_acquire(address);
}

#endif
