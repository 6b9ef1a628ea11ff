// What the locks' inline paths share. Their protocols are described in src/sync.
#ifndef GORO_DETAIL_LOCK_H
#define GORO_DETAIL_LOCK_H

#include <goro/base.h>

// A public function with an inline body. The library has a copy, for whoever takes its address.
#ifndef GORO__INLINE
#define GORO__INLINE extern inline __attribute__((gnu_inline))
#endif

// A part of such a body, which may not use a static function.
#define GORO__PART extern inline __attribute__((gnu_inline, always_inline))

// A variable that the shared library exports.
#define GORO__DATA extern __attribute__((visibility("default")))

#define GORO__LIKELY(condition) __builtin_expect(!!(condition), 1)
#define GORO__UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define GORO__PEEK(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)

// Bits of a lock's word. Only a mutex has the last.
enum { GORO__SEIZED = 1 << 0, GORO__LOCKED = 1 << 1, GORO__LIGHT = 1 << 2 };

GORO_BEGIN_DECLS

// Not 0 while a sanitizer, goro_track_locks or a deterministic run must see every lock.
GORO__DATA uint32_t goro__lock_watchers;

// Without this, the load before a compare-and-swap and the swap would each fetch the cache line.
GORO__PART void goro__prefetch_to_write(const void *address) {
#ifdef __x86_64__
    __asm__ volatile("prefetchw %0" : : "m"(*(const char *)address)); // the builtin needs -mprfchw
#else
    __builtin_prefetch(address, 1);
#endif
}

GORO_END_DECLS

#endif
