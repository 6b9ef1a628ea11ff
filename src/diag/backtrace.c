#include "diag/backtrace.h"

#include "chan/channel.h"
#include "platform/cpu.h"

// See cmake/backtrace.cmake.
#ifdef GORO_PRIVATE_UNWINDER
#define _Unwind_Backtrace goro__Unwind_Backtrace
#define _Unwind_FindEnclosingFunction goro__Unwind_FindEnclosingFunction
#define _Unwind_GetIPInfo goro__Unwind_GetIPInfo
#define _Unwind_GetRegionStart goro__Unwind_GetRegionStart

// The unwinder's pthread_once. The real one hangs if a signal handler unwinds during the first
// call, and all that it guards is the filling of a table with constants.
int goro__unwinder_once(_Atomic int *done, void (*fill)(void));
__attribute__((used)) int goro__unwinder_once(_Atomic int *done, void (*fill)(void)) {
    if (load_acquire(done)) return 0;
    fill();
    store_release(done, true);
    return 0;
}
#endif

#include <unwind.h>

// Frames are skipped up to the one that is named here.
struct walk {
    uintptr_t *addresses;
    size_t count, room;
    enum { AT_ADDRESS, AT_SIGNAL, AFTER_CONTEXT, STARTED } start;
    uintptr_t address;
    bool suspended;
};

// Bounds the search for a signal's frame, which a deep stack without one would make slow.
enum { MOST_SKIPPED = 32 };

// These are left out with all that they have called, or the several ways to park would make equal
// stacks look different.
static bool is_parking(uintptr_t function) {
    return function == (uintptr_t)goro__park || function == (uintptr_t)goro__channel_wait;
}

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *frame, void *arg) {
    struct walk *walk = arg;
    int interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(frame, &interrupted);
    if ((walk->start == AT_ADDRESS && address == walk->address) ||
        (walk->start == AT_SIGNAL && interrupted)) {
        walk->start = STARTED;
        walk->count = 0;
    }
    if (walk->start == STARTED) {
        if (!address || walk->count == walk->room) return _URC_END_OF_STACK;
        walk->addresses[walk->count++] = address - !interrupted;
        if (walk->suspended && is_parking(_Unwind_GetRegionStart(frame))) walk->count = 0;
    } else if (walk->start == AFTER_CONTEXT &&
               _Unwind_GetRegionStart(frame) == (uintptr_t)goro__call_from_context) {
        walk->start = STARTED;
        walk->count = 0;
    } else if (++walk->count > MOST_SKIPPED) {
        return _URC_END_OF_STACK;
    }
    return _URC_NO_REASON;
}

// The unwinder aborts if it cannot find its own tables, as in a static program that was linked
// without --eh-frame-hdr.
static NOINLINE bool has_tables(void) {
    static _Atomic bool known;
    if (!load_relaxed(&known) && _Unwind_FindEnclosingFunction(__builtin_return_address(0))) {
        store_relaxed(&known, true);
    }
    return load_relaxed(&known);
}

static void unwind(void *arg) {
    struct walk *walk = arg;
    walk->count = 0;
    if (has_tables()) _Unwind_Backtrace(visit_frame, walk);
    if (walk->start != STARTED) walk->count = 0;
}

NOINLINE size_t goro__backtrace(uintptr_t *addresses, size_t room) {
    struct walk walk = {addresses, 0, room, AT_ADDRESS, (uintptr_t)__builtin_return_address(0),
                        false};
    unwind(&walk);
    return walk.count;
}

NOINLINE size_t goro__backtrace_interrupted(uintptr_t *addresses, size_t room) {
    struct walk walk = {addresses, 0, room, AT_SIGNAL, (uintptr_t)__builtin_return_address(0),
                        false};
    unwind(&walk);
    if (walk.start != STARTED) {
        walk.start = AT_ADDRESS;
        unwind(&walk);
    }
    return walk.count;
}

size_t goro__backtrace_suspended(void *context, uintptr_t *addresses, size_t room) {
    struct walk walk = {addresses, 0, room, AFTER_CONTEXT, 0, true};
    goro__call_from_context(&walk, unwind, context);
    return walk.count;
}
