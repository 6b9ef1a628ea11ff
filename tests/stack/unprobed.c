// Compiled without stack probes, as a library from elsewhere may be.
#include <stdint.h>

void leap_to(uintptr_t address);

void leap_to(uintptr_t address) {
    volatile char frame[(uintptr_t)__builtin_frame_address(0) - address];
    frame[0] = 1;
    frame[1] = frame[0];
}
