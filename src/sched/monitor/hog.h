// Goroutines that have lost their P but keep their thread. All but the last need the scheduler's
// lock.
#ifndef GORO_SCHED_MONITOR_HOG_H
#define GORO_SCHED_MONITOR_HOG_H

#include "sched/work/scheduler.h"

#define TIME_SLICE (10 * GORO_MS)

// Takes the P from m, whose goroutine is blocked.
void goro__hand_off(struct machine *m);

// Takes the P from m, whose goroutine is computing, and puts m in line for another turn. If it has
// some of this one left, it is first in line.
void goro__hog_demote(struct machine *m, int64_t turn_left);

// Gives p, which has no thread, to the first in line. There must be one.
void goro__hog_give_turn(struct processor *p);

// Makes a turn due if the line has not moved for a time slice.
void goro__hog_prevent_starvation(int64_t now);

// How many are in line.
size_t goro__hog_count(void);

// For m, whose P was taken, when it comes back to the door. Returns whether it now has a P.
bool goro__hog_return(struct machine *m);

// For the signal handler: holds m's thread, which is outside the door, until it may compute.
void goro__hog_stop(struct machine *m);

// Marks the time slice that p has just begun as a hog's, which timers and I/O may cut short.
static inline void begin_hog_turn(struct processor *p, int64_t length) {
    p->hog_slice = p->queue.slices;
    p->turn_ends = goro__clock() + length;
}

static inline bool in_hog_turn(struct processor *p) {
    return peek(p->hog_slice) == peek(p->queue.slices);
}

#endif
