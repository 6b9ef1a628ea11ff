#include "sched/work/run_queue.h"

#include "sched/hooks/events.h"
#include "sched/monitor/tally.h"

enum { HALF = RUN_QUEUE_SLOTS / 2 };

struct global_queue goro__global_queue;

static void global_add_chain(struct task *first, struct task *last, size_t count) {
    struct global_queue *global = &goro__global_queue;
    last->next = NULL;
    spin_lock(&global->lock);
    *(global->first ? &global->last->next : &global->first) = first;
    global->last = last;
    add_unshared(&global->length, count);
    if (count == 1) store_relaxed(&global->awaited_length, load_relaxed(&global->length));
    spin_unlock(&global->lock);
}

static size_t global_take_batch(struct task **batch, size_t limit) {
    struct global_queue *global = &goro__global_queue;
    if (!load_relaxed(&global->length)) return 0;
    size_t count = 0;
    spin_lock(&global->lock);
    struct task *task = global->first;
    for (; task && count < limit; task = task->next) {
        batch[count++] = task;
    }
    global->first = task;
    global->taken += (uint32_t)count;
    add_unshared(&global->length, -count);
    size_t awaited = load_relaxed(&global->awaited_length);
    store_relaxed(&global->awaited_length, awaited > count ? awaited - count : 0);
    spin_unlock(&global->lock);
    return count;
}

void goro__global_queue_add(struct task *task) {
    global_add_chain(task, task, 1);
}

struct task *goro__global_queue_take(void) {
    struct task *task = NULL;
    global_take_batch(&task, 1);
    return task;
}

void goro__run_queue_spill(struct run_queue *q) {
    uint32_t head = q->head;
    struct task *first = q->slots[head % RUN_QUEUE_SLOTS];
    struct task *last = first;
    for (uint32_t i = 1; i < HALF; i++) {
        last->next = q->slots[(head + i) % RUN_QUEUE_SLOTS];
        last = last->next;
    }
    q->head = head + HALF;
    global_add_chain(first, last, HALF);
}

static bool append_batch(struct machine *m, struct run_queue *q, struct task **batch,
                         size_t count) {
    if (count == 0) return false;
    biased_lock(m, &q->lock);
    for (size_t i = 0; i < count; i++) {
        run_queue_append(q, batch[i]);
    }
    biased_unlock(m, &q->lock);
    return true;
}

bool goro__run_queue_refill(struct machine *m, struct run_queue *own, size_t processors) {
    struct task *batch[HALF];
    size_t share = load_relaxed(&goro__global_queue.length) / processors + 1;
    return append_batch(m, own, batch, global_take_batch(batch, share < HALF ? share : HALF));
}

bool goro__run_queue_steal(struct machine *m, struct run_queue *own, struct run_queue *victim) {
    struct task *batch[HALF];
    biased_lock(m, &victim->lock);
    size_t count = (victim->tail - victim->head + 1) / 2;
    for (size_t i = 0; i < count; i++) {
        batch[i] = victim->slots[victim->head++ % RUN_QUEUE_SLOTS];
    }
    if (count == 0 && victim->next) {
        batch[count++] = victim->next;
        victim->next = NULL;
    }
    biased_unlock(m, &victim->lock);
    if (count) tally(&goro__tally.steals);
    if (tracing() && count) {
        goro__trace_steal(m->p, CONTAINER_OF(victim, struct processor, queue), count);
    }
    return append_batch(m, own, batch, count);
}
