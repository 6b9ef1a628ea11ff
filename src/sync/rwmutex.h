// The reader-writer lock. Writers take turns by a mutex. While that is locked new readers stay out,
// and its holder waits for the rest to leave.
//
// Read locks are interchangeable, and are counted in the mutex's word or in the readers' table,
// which has a lane for each P. A reader whose lane is open writes only to that lane. Lanes open
// when readers collide on the word after a run of reads with no write. Whoever needs the total
// gathers the lanes into the word, which closes them.
//
//   - Lanes open and close only under the guard. None is open while the mutex is locked.
//   - Only a reader that is getting the lock opens one. If an unlock did, a reader could pass
//     through it and free the lock before that unlock let go of the guard.
//   - The word stays seized while a lane is open or is to be reopened, a reader waits, or a writer
//     waits for readers.
#ifndef GORO_SYNC_RWMUTEX_H
#define GORO_SYNC_RWMUTEX_H

#include "sync/mutex.h"

#include <goro/rwmutex.h>

// The mutex's holder is first in `waiters`. If wrongly set, a reader is let in as the writer. If
// missing, the writer waits for ever.
enum { RWMUTEX_WRITER_PARKED = 1 << 5 };

// A number in the word: after how many more writers the lanes are reopened. After that, readers
// must earn them again, in case writes have become frequent.
enum { RWMUTEX_CREDIT = 1 << 19, RWMUTEX_CREDITS = 31 * RWMUTEX_CREDIT };

struct rwmutex {
    struct mutex writers;
    _Atomic uint64_t open_lanes;
    struct list waiters;      // readers, and only while the mutex is locked
    uint64_t lanes_to_reopen; // by the first reader after the writer
};

DEFINE_OPAQUE(rwmutex_of, goro_rwmutex, struct rwmutex);

#define UNLOCK_OF_UNLOCKED_RWMUTEX "sync: Unlock of unlocked RWMutex"

static inline struct lock_word *rwmutex_word(struct rwmutex *lock) {
    return &lock->writers.word;
}

static inline bool is_write_locked(uint64_t bits) {
    return (bits & (WORD_LOCKED | RWMUTEX_WRITER_PARKED | WORD_COUNT)) == WORD_LOCKED;
}

// An open lane costs the next writer a cache miss, so a run of reads must promise to repay it.
static inline bool is_mostly_read(uint64_t bits) {
    return (bits & WORD_USES) / WORD_USE >= (CHECKED ? 2 : 48);
}

// Waits a microsecond or two for `obstacles` to leave the word, with no lock held. Unlike pauses,
// its looks never grow rare: it is for a lock whose users do better side by side than in turns.
static inline void rwmutex_watch(struct machine *m, struct rwmutex *lock, uint64_t obstacles) {
    enum { LOOKS = 6, STEPS_BETWEEN_LOOKS = 14 };
    for (int look = 0; look < LOOKS && word_read(rwmutex_word(lock)) & obstacles; look++) {
        for (unsigned steps = 0; steps < STEPS_BETWEEN_LOOKS;) {
            goro__wait_step(m, &steps);
        }
    }
}

// For a caller that has seized the word and has just got the lock.
static inline void rwmutex_settle(struct machine *m, struct rwmutex *lock) {
    if (lock->waiters.first || load_relaxed(&lock->open_lanes) || lock->lanes_to_reopen) return;
    mutex_settle(m, &lock->writers);
}

// Readers acquire only what writers release, so two read locks are no edge of the memory model.
static inline void *writes_edge(struct rwmutex *lock) {
    return lock;
}

static inline void *reads_edge(struct rwmutex *lock) {
    return &lock->open_lanes;
}

// These are called inside the door with no lock held, and return false if there is no such lock to
// end. Waiters that the caller must ready are added to `woken`.
bool goro__rwmutex_unlock_inside(struct machine *m, struct rwmutex *lock, struct list *woken);
bool goro__rwmutex_runlock_inside(struct machine *m, struct rwmutex *lock, struct list *woken);

#endif
