// The reader-writer lock. Writers take turns by a mutex, whose guard covers the whole lock. The one
// that has the mutex announces itself, which keeps new readers out, and waits for the rest to
// leave.
//
// Read locks are interchangeable, and are counted in `readers` or in the readers' table, which has
// a lane for each P. A reader whose lane is open writes only to that lane. Lanes open after a run
// of reads with no write. Whoever needs the total gathers them into `readers`, which closes them.
//
//   - A lane's bit in `open_lanes` changes only under both the guard and the lock of its slot.
//   - A slot's count means nothing to a lock that has not opened that lane.
//   - No lane is open from the time that a writer is announced until it unlocks.
#ifndef GORO_SYNC_RWMUTEX_H
#define GORO_SYNC_RWMUTEX_H

#include "sync/mutex.h"

#include <goro/rwmutex.h>

enum writer_state {
    WRITER_ABSENT,
    WRITER_ANNOUNCED, // it will look at `readers` again without being woken
    WRITER_PARKED,    // it is first in `waiters`
    WRITER_HOLDS,
};

struct rwmutex {
    struct mutex writers;
    _Atomic uint64_t open_lanes;
    struct list waiters; // readers, and only while there is a writer
    uint32_t readers;
    uint8_t writer;
    uint8_t quiet_reads; // since the lanes were last closed
};

DEFINE_OPAQUE(rwmutex_of, goro_rwmutex, struct rwmutex);

#define UNLOCK_OF_UNLOCKED_RWMUTEX "sync: Unlock of unlocked RWMutex"

static inline struct biased_lock *rwmutex_guard(struct rwmutex *lock) {
    return &lock->writers.guard;
}

// Readers acquire only what writers release, so two read locks are no edge of the memory model.
static inline void *writes_edge(struct rwmutex *lock) {
    return lock;
}

static inline void *reads_edge(struct rwmutex *lock) {
    return &lock->readers;
}

// ---- With the guard held. Goroutines that the caller must ready are added to `woken`.

void goro__rwmutex_release_write(struct rwmutex *lock, struct list *woken);

// Returns false if there is no read lock. It may let go of the guard meanwhile.
bool goro__rwmutex_release_read(struct machine *m, struct rwmutex *lock, struct list *woken);

#endif
