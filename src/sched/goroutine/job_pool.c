// Jobs are carved from aligned slabs. A slab goes back to the system when its last job comes home,
// so a burst of spawns leaves nothing behind.
#include "sched/goroutine/job_pool.h"
#include "platform/sanitizer.h"

enum { SLAB_SIZE = 256 << 10, JOBS_IN_SLAB = SLAB_SIZE / sizeof(struct job) - 1, EMPTY_KEPT = 8 };

struct slab {
    struct link link; // in `with_room`, unless all its jobs are out
    struct free_list returned;
    size_t carved, out;
    alignas(sizeof(struct job)) struct job jobs[JOBS_IN_SLAB];
};
_Static_assert(sizeof(struct slab) == SLAB_SIZE, "a job finds its slab by rounding down");

static struct spin_lock lock;
static struct list with_room;
static size_t empty_count;

static struct slab *slab_with_room(void) {
    if (!with_room.first) {
        struct slab *slab = goro__map_aligned(SLAB_SIZE);
        if (!slab) return NULL;
        goro__leak_roots_add(slab, SLAB_SIZE);
        list_append(&with_room, &slab->link);
        empty_count++;
    }
    return CONTAINER_OF(with_room.first, struct slab, link);
}

static void unmap_all(struct list *slabs) {
    for (struct link *link; (link = list_pop(slabs));) {
        struct slab *slab = CONTAINER_OF(link, struct slab, link);
        goro__leak_roots_remove(slab, SLAB_SIZE);
        goro__unmap(slab, SLAB_SIZE);
    }
}

void goro__jobs_take(struct free_list *list, size_t count) {
    spin_lock(&lock);
    struct slab *slab = slab_with_room();
    if (slab) {
        if (slab->out == 0) empty_count--;
        for (; count > 0 && slab->out < JOBS_IN_SLAB; count--, slab->out++) {
            free_list_push(list, slab->returned.first ? free_list_pop(&slab->returned)
                                                      : &slab->jobs[slab->carved++].task);
        }
        if (slab->out == JOBS_IN_SLAB) list_remove(&with_room, &slab->link);
    }
    spin_unlock(&lock);
}

void goro__jobs_return(struct free_list *list, size_t count) {
    struct list surplus = {0};
    spin_lock(&lock);
    for (; count > 0; count--) {
        struct task *task = free_list_pop(list);
        struct slab *slab = (void *)((char *)task - (uintptr_t)task % SLAB_SIZE);
        free_list_push(&slab->returned, task);
        if (slab->out-- == JOBS_IN_SLAB) list_prepend(&with_room, &slab->link);
        if (slab->out > 0) continue;
        list_remove(&with_room, &slab->link);
        slab->returned = (struct free_list){0};
        slab->carved = 0;
        bool keep = empty_count < EMPTY_KEPT;
        empty_count += keep;
        list_append(keep ? &with_room : &surplus, &slab->link);
    }
    spin_unlock(&lock);
    unmap_all(&surplus);
}

void goro__jobs_free_all(void) {
    unmap_all(&with_room);
    empty_count = 0;
}
