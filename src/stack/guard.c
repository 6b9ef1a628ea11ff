#include "stack/guard.h"

#include "platform/os.h"

#include <sys/mman.h>
#include <sys/syscall.h>

enum { GUARD_INSTALL = 102 }; // MADV_GUARD_INSTALL, of Linux 6.13

enum method { METHOD_UNKNOWN, METHOD_MARKERS, METHOD_PROTECTION };

// An emulator may accept the advice and do nothing, so have the kernel write into the guard.
static bool marker_works(void *guard) {
    return SYSTEM_CALL(SYS_madvise, guard, GUARD_SIZE, GUARD_INSTALL) == 0 &&
           SYSTEM_CALL(SYS_clock_gettime, CLOCK_MONOTONIC, guard) == -EFAULT;
}

int goro__guard_install(void *guard) {
    static _Atomic enum method method;
    if (load_relaxed(&method) == METHOD_UNKNOWN) {
        store_relaxed(&method, marker_works(guard) ? METHOD_MARKERS : METHOD_PROTECTION);
    }
    // Markers cost no mapping, but are refused in locked memory.
    if (load_relaxed(&method) == METHOD_MARKERS &&
        SYSTEM_CALL(SYS_madvise, guard, GUARD_SIZE, GUARD_INSTALL) == 0) {
        return 0;
    }
    return (int)SYSTEM_CALL(SYS_mprotect, guard, GUARD_SIZE, PROT_NONE);
}
