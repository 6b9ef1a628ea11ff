#include "sim/lineup.h"

#include "platform/fatal.h"

static bool precedes(const struct contender *a, const struct contender *b) {
    return a->rank != b->rank ? a->rank < b->rank : a->id < b->id;
}

void goro__lineup_add(struct pile *lineup, struct contender contender) {
    if (!goro__pile_add(lineup, sizeof contender)) {
        goro__fatal("out of memory: too many runnable goroutines to simulate");
    }
    struct contender *heap = lineup->items;
    size_t at = lineup->count - 1;
    for (; at > 0 && precedes(&contender, &heap[(at - 1) / 2]); at = (at - 1) / 2) {
        heap[at] = heap[(at - 1) / 2];
    }
    heap[at] = contender;
}

struct contender goro__lineup_take(struct pile *lineup) {
    struct contender *heap = lineup->items;
    struct contender first = heap[0];
    struct contender last = heap[--lineup->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < lineup->count; at = child) {
        child += child + 1 < lineup->count && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &last)) break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}
