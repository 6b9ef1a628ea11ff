// The head of everything that goro_retain and goro_release count.
#ifndef GORO_CHAN_OBJECT_H
#define GORO_CHAN_OBJECT_H

#include "platform/sanitizer.h"

struct object {
    _Atomic size_t references;
    void (*destroy)(struct object *object); // called outside the door
};

// Gives up a reference. If it was the last, returns true and the caller destroys the object.
// Nobody may retain an object without holding a reference, so the last needs no locked instruction.
static inline bool object_drop(struct object *object) {
    race_release(object);
    bool last = load_acquire(&object->references) == 1 ||
                atomic_fetch_sub_explicit(&object->references, 1, memory_order_acq_rel) == 1;
    if (last) race_acquire(object);
    return last;
}

#endif
