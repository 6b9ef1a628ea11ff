// How long to stand back from a word that another thread is using. A short pause costs little when
// collisions are rare. When they follow each other at once, only long turns get work done.
#include "sync/guard.h"

// In steps of 10 to 50 ns, by CPU.
enum { SHORTEST_PAUSE = 6, LONGEST_PAUSE = 256 };

// In nanoseconds. A run is brief if it lasts little longer than the rival's pause, which is taken
// to be as long as the caller's last, unless that was interrupted.
enum { BRIEF_RUN_MARGIN = 400, LONGEST_RIVAL_PAUSE = 8000 };

// The caller does not switch threads in here, so plain thread-locals are safe.
NOINLINE void goro__spin_pause(struct machine *m) {
    static _Thread_local unsigned length;
    static _Thread_local int64_t brief_until;
    int64_t began = goro__clock();
    length = began < brief_until ? length * 2 : length * 3 / 4;
    if (length < SHORTEST_PAUSE) length = SHORTEST_PAUSE;
    if (length > LONGEST_PAUSE) length = LONGEST_PAUSE;
    pause_for(m, length);
    int64_t ended = goro__clock();
    brief_until = ended + earlier(ended - began, LONGEST_RIVAL_PAUSE) + BRIEF_RUN_MARGIN;
}
