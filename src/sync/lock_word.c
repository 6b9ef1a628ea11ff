#include "sync/lock_word.h"

_Atomic enum atomics_cost goro__atomics_cost;

// A locked instruction takes from 2 ns to over 6, by CPU, and passing the door takes about 4.
static enum atomics_cost measure_atomics(void) {
    enum { TRIALS = 3, SAMPLES = 256, DEAR_NANOSECONDS = 4 };
    static _Atomic unsigned sample;
    int64_t best = NEVER;
    for (int trial = 0; trial < TRIALS; trial++) {
        int64_t start = goro__clock();
        for (int i = 0; i < SAMPLES; i++) {
            atomic_fetch_add(&sample, 1);
        }
        best = earlier(best, goro__clock() - start);
    }
    return best / SAMPLES >= DEAR_NANOSECONDS ? ATOMICS_DEAR : ATOMICS_CHEAP;
}

static bool atomics_are_dear(void) {
    if (load_relaxed(&goro__atomics_cost) == ATOMICS_UNMEASURED) {
        store_relaxed(&goro__atomics_cost, measure_atomics());
    }
    return load_relaxed(&goro__atomics_cost) == ATOMICS_DEAR;
}

void goro__word_settle(struct machine *m, struct lock_word *word) {
    uint64_t bits = word_read(word) & ~(uint64_t)(WORD_GUARDED | WORD_SEIZED);
    if (bits & WORD_RIPE) bits &= ~(uint64_t)WORD_USES;
    // While one P has the guard to itself, its streak grows until the guard is biased.
    if (m->token != NO_TOKEN && word->guard.last_token == m->token && atomics_are_dear()) {
        bits |= WORD_GUARDED;
    }
    // Release: passes on what the guard has ordered, to the next in word_step_if_open.
    store_release(&word->bits, bits);
}
