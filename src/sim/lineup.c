#include "sim/lineup.h"

#include "platform/fatal.h"
#include "platform/os.h"

enum { FIRST_ROOM = 512 };

static bool precedes(const struct contender *a, const struct contender *b) {
    return a->rank != b->rank ? a->rank < b->rank : a->id < b->id;
}

static void grow(struct lineup *lineup) {
    struct lineup grown = {.count = lineup->count,
                           .room = lineup->room ? 2 * lineup->room : FIRST_ROOM};
    grown.heap = goro__map(grown.room * sizeof *grown.heap);
    if (!grown.heap) goro__fatal("out of memory: too many runnable goroutines to simulate");
    for (size_t i = 0; i < lineup->count; i++) {
        grown.heap[i] = lineup->heap[i];
    }
    goro__lineup_free(lineup);
    *lineup = grown;
}

void goro__lineup_add(struct lineup *lineup, struct contender contender) {
    if (lineup->count == lineup->room) grow(lineup);
    size_t at = lineup->count++;
    for (; at > 0 && precedes(&contender, &lineup->heap[(at - 1) / 2]); at = (at - 1) / 2) {
        lineup->heap[at] = lineup->heap[(at - 1) / 2];
    }
    lineup->heap[at] = contender;
}

struct contender goro__lineup_take(struct lineup *lineup) {
    struct contender *heap = lineup->heap;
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

void goro__lineup_free(struct lineup *lineup) {
    if (lineup->heap) goro__unmap(lineup->heap, lineup->room * sizeof *lineup->heap);
    *lineup = (struct lineup){0};
}
