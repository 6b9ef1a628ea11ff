#include "sched/census.h"

#include "sched/job_pool.h"
#include "sched/switch.h"
#include "sched/wrapper.h"

#include <inttypes.h>

const char goro__wrapper_name[] = "a group's goroutine";

struct census {
    void (*visit)(const struct origin *origin, const char *state, void *arg);
    void *arg;
};

// Stands in for the wait reason of a goroutine that has been seen in a queue.
static const char counted[] = "";

static void count_queued(struct census *census, struct task *task) {
    if (task->flags & TASK_JOB) {
        census->visit(&job_of(task)->origin, "runnable", census->arg);
    } else {
        census->visit(&goroutine_of(task)->origin, "runnable", census->arg);
        goroutine_of(task)->wait_reason = counted;
    }
}

static void count_on_stack(struct stack stack, void *arg) {
    struct census *census = arg;
    struct goroutine *g = goroutine_of_stack(stack);
    if (!g->origin.func) return;
    if (g->wait_reason == counted) {
        g->wait_reason = NULL;
        return;
    }
    bool waits = g->task.flags & TASK_LOCKED ? load_relaxed(&g->thread->waits_locked)
                                             : load_relaxed(&g->context) != NULL;
    census->visit(&g->origin, waits && g->wait_reason ? g->wait_reason : "running", census->arg);
}

void goro__census(void (*visit)(const struct origin *origin, const char *state, void *arg),
                  void *arg) {
    struct census census = {visit, arg};
    spin_lock(&goro__global_queue.lock);
    for (struct task *task = goro__global_queue.first; task; task = task->next) {
        count_queued(&census, task);
    }
    spin_unlock(&goro__global_queue.lock);
    FOR_EACH_PROCESSOR(p) {
        struct run_queue *q = &p->queue;
        if (q->next) count_queued(&census, q->next);
        for (uint32_t i = q->head; i != q->tail; i++) {
            count_queued(&census, q->slots[i % RUN_QUEUE_SLOTS]);
        }
    }
    goro__stack_each(count_on_stack, &census);
}

void goro__copy_name(const struct origin *origin, char name[NAME_SIZE]) {
    const char *text = name_of(origin);
    size_t length = 0;
    for (; text[length] && length < NAME_SIZE - 1; length++) {
        name[length] = text[length];
        if ((unsigned char)name[length] < ' ' || name[length] == '\x7f') name[length] = '?';
    }
    name[length] = '\0';
}

void goro__report_goroutine(const struct origin *origin, const char *state) {
    char name[NAME_SIZE];
    goro__copy_name(origin, name);
    goro__report("goroutine %" PRIu64 " [%s]: %s, started at %.256s\n", origin->id, state, name,
                 origin->site ? origin->site : "an unknown place");
}
