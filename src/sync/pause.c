// How long to stand back from a word that another thread is using. A short pause costs little when
// collisions are rare. When they follow each other at once, only long turns get work done.
#include "sync/guard.h"

// In steps of 10 to 50 ns, by CPU.
enum { SHORTEST_PAUSE = 6, LONGEST_PAUSE = 256, BRIEF_RUN_NANOSECONDS = 400 };

// The caller does not switch threads in here, so plain thread-locals are safe.
NOINLINE void goro__spin_pause(struct machine *m) {
    static _Thread_local unsigned length;
    static _Thread_local int64_t ended;
    length = goro__clock() - ended < BRIEF_RUN_NANOSECONDS ? length * 2 : length * 3 / 4;
    if (length < SHORTEST_PAUSE) length = SHORTEST_PAUSE;
    if (length > LONGEST_PAUSE) length = LONGEST_PAUSE;
    for (unsigned left = length; left > 0; left--) {
        unsigned steps = 0;
        goro__wait_step(m, &steps);
    }
    ended = goro__clock();
}
