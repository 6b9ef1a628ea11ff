#include "platform/os.h"

int64_t goro__clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * GORO_SECOND + now.tv_nsec;
}

int64_t goro__deadline_after(int64_t duration) {
    return saturating_add(goro__clock(), duration);
}
