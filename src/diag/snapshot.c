#include "diag/snapshot.h"

#include "diag/backtrace.h"
#include "diag/threads.h"
#include "platform/text.h"
#include "sched/goroutine/census.h"
#include "sched/goroutine/wrapper.h"
#include "sched/thread/nursery.h"
#include "sched/work/scheduler.h"
#include "sync/claims.h"

#include <string.h>

enum { BUCKETS = 1 << 14 };

// A likeness, with what it is recognised by while the world is stopped.
struct known_likeness {
    struct likeness likeness;
    struct known_likeness *next;
    const goro_func *func;
    const char *site;
    uintptr_t addresses[];
};

struct sitting {
    struct snapshot *snapshot;
    unsigned options;
    bool lacks_memory;
    struct known_likeness **buckets;
    char *stack_copy; // of FROZEN_SIZE_MAX bytes
};

static void *take(struct sitting *sitting, size_t size) {
    void *memory = goro__region_take(&sitting->snapshot->region, size);
    if (!memory) sitting->lacks_memory = true;
    return memory;
}

static void *add(struct sitting *sitting, struct pile *pile, size_t size) {
    void *item = goro__pile_add(pile, size);
    if (!item) sitting->lacks_memory = true;
    return item;
}

static const char *keep_text(struct sitting *sitting, const char *text, size_t limit) {
    size_t size = strnlen(text ? text : "", limit - 1) + 1;
    char *copy = take(sitting, size);
    if (copy) goro__copy_text(copy, size, text);
    return copy ? copy : "";
}

// ---- Portraits

static bool is_alike(const struct likeness *a, const struct likeness *b) {
    return a->locked == b->locked && a->partial == b->partial && a->unstarted == b->unstarted &&
           a->depth == b->depth && strcmp(a->state, b->state) == 0 &&
           memcmp(a->addresses, b->addresses, a->depth * sizeof *a->addresses) == 0;
}

static struct likeness *share_likeness(struct sitting *sitting, const struct origin *origin,
                                       const struct likeness *seen) {
    uint64_t hash = (uintptr_t)origin->func ^ (uintptr_t)origin->site << 16;
    for (size_t i = 0; i <= seen->depth; i++) {
        hash =
            (hash ^ hash >> 32 ^ (i ? seen->addresses[i - 1] : 0)) * UINT64_C(0x9e3779b97f4a7c15);
    }
    struct known_likeness **bucket = &sitting->buckets[(hash >> 32) % BUCKETS];
    for (struct known_likeness *known = *bucket; known; known = known->next) {
        if (known->func == origin->func && known->site == origin->site &&
            is_alike(&known->likeness, seen)) {
            return &known->likeness;
        }
    }
    size_t size = seen->depth * sizeof *seen->addresses;
    struct known_likeness *known = take(sitting, sizeof *known + size);
    if (!known) return NULL;
    *known = (struct known_likeness){*seen, *bucket, origin->func, origin->site};
    known->likeness.addresses = memcpy(known->addresses, seen->addresses, size);
    known->likeness.site = keep_text(sitting, site_of(origin), SITE_SIZE);
    known->likeness.function =
        keep_text(sitting, origin->func ? origin->func->name : "", NAME_SIZE);
    *bucket = known;
    return &known->likeness;
}

static void portray(struct sitting *sitting, struct task *task, struct likeness seen,
                    const struct backtrace *backtrace) {
    struct goroutine *g =
        task->flags & TASK_JOB ? NULL : CONTAINER_OF(task, struct goroutine, task);
    struct origin unwrapped =
        g ? g->origin : unwrapped_origin(CONTAINER_OF(task, struct job, task));
    const struct origin *origin = &unwrapped;
    seen.addresses = backtrace->addresses;
    seen.depth = backtrace->count;
    seen.locked = task->flags & TASK_LOCKED;
    seen.unstarted = !g;
    struct likeness *likeness = share_likeness(sitting, origin, &seen);
    struct portrait *portrait =
        likeness ? add(sitting, &sitting->snapshot->portraits, sizeof *portrait) : NULL;
    if (!portrait) return;
    const char *given = origin->extras ? origin->extras->name : NULL;
    *portrait = (struct portrait){
        .id = g ? owner_id(g) : origin->id,
        .name = given ? keep_text(sitting, given, NAME_SIZE) : likeness->function,
        .likeness = likeness,
        .waited = g && seen.waits ? time_waited(g, sitting->snapshot->taken_at) : 0,
    };
}

// ---- Goroutines that are suspended, or have not begun

// A compact stack is unwound in a copy, which saves thawing it. Saved registers that point into the
// stack must follow, and no other word matters.
static void *readable_context(struct sitting *sitting, struct goroutine *g, char *context) {
    size_t size = (size_t)(g->stack.top - context);
    if (!(g->task.flags & TASK_COMPACT) || size > FROZEN_SIZE_MAX) return context;
    uintptr_t *words = (void *)(sitting->stack_copy + (uintptr_t)context % CACHE_LINE);
    goro__stack_copy(g->stack, size, words);
    for (size_t i = 0; i < size / sizeof *words; i++) {
        if (words[i] - (uintptr_t)context <= size)
            words[i] += (uintptr_t)words - (uintptr_t)context;
    }
    return words;
}

static void portray_suspended(struct task *task, const char *state, void *arg) {
    struct sitting *sitting = arg;
    struct backtrace backtrace;
    backtrace.count = 0;
    if (!(task->flags & TASK_JOB)) {
        struct goroutine *g = CONTAINER_OF(task, struct goroutine, task);
        char *context = load_acquire(&g->context);
        if (!context) return; // it is on a thread
        if (sitting->options & SNAPSHOT_STACKS) {
            backtrace.count = goro__backtrace_suspended(readable_context(sitting, g, context),
                                                        backtrace.addresses, BACKTRACE_DEPTH);
        }
    }
    bool waits = strcmp(state, "runnable") != 0;
    portray(sitting, task, (struct likeness){.state = state, .waits = waits}, &backtrace);
}

// ---- Goroutines on threads

// Follows the census, which takes the reason from those that are in a queue.
static struct likeness state_on_thread(struct machine *m, bool blocked) {
    const char *reason = m->g->wait_reason;
    if (load_relaxed(&m->waits_locked)) {
        return (struct likeness){.state = reason ? reason : "runnable", .waits = reason != NULL};
    }
    if (blocked) return (struct likeness){.state = "blocked in a call"};
    return (struct likeness){.state = peek(m->place) == PLACE_HOG ? "preempted" : "running"};
}

static bool has_goroutine(const struct machine *m) {
    return m->g && m->g->origin.func;
}

static struct stack_request *list_threads(struct sitting *sitting, struct machine *self) {
    struct stack_request *first = NULL;
    for (struct machine *m = goro__all_workers(); m; m = m->next_made) {
        if (m == self || !has_goroutine(m)) continue;
        struct stack_request *request = take(sitting, sizeof *request);
        if (!request) break;
        request->next = first;
        request->m = m;
        request->interrupts = sitting->options & SNAPSHOT_INTERRUPTS;
        request->holds = sitting->options & SNAPSHOT_DYING;
        first = request;
    }
    return first;
}

static void portray_threads(struct sitting *sitting, struct stack_request *first) {
    for (struct stack_request *request = first; request; request = request->next) {
        struct likeness seen = state_on_thread(request->m, request->blocked);
        seen.partial = request->withdrawn;
        portray(sitting, &request->m->g->task, seen, &request->backtrace);
    }
}

static void portray_caller(struct sitting *sitting, struct machine *self) {
    struct backtrace backtrace;
    size_t room = sitting->options & SNAPSHOT_STACKS ? BACKTRACE_DEPTH : 0;
    backtrace.count = goro__backtrace(backtrace.addresses, room);
    portray(sitting, &self->g->task, (struct likeness){.state = "running"}, &backtrace);
    sitting->snapshot->caller = owner_id(self->g);
}

static void portray_stuck_threads(struct sitting *sitting) {
    scheduler_lock();
    for (struct link *link = goro__scheduler.stuck.first; link; link = link->next) {
        struct machine *m = machine_of(link);
        if (atomic_load(&m->note.state) == NOTE_SET) continue;
        portray(sitting, &m->g->task, (struct likeness){.state = m->g->wait_reason, .waits = true},
                m->stuck_at);
    }
    goro__scheduler_unlock();
}

// ---- The whole

static void copy_claim(const struct claim *claim, void *arg) {
    struct sitting *sitting = arg;
    struct claim *copy = add(sitting, &sitting->snapshot->claims, sizeof *copy);
    if (copy) *copy = *claim;
}

static void portray_all(struct sitting *sitting, struct machine *self) {
    sitting->snapshot->taken_at = goro__clock();
    struct stack_request *requests = list_threads(sitting, self);
    if (sitting->options & SNAPSHOT_STACKS) goro__request_stacks(requests);
    goro__census_tasks(portray_suspended, sitting);
    if (sitting->options & SNAPSHOT_STACKS) goro__await_stacks(requests);
    portray_threads(sitting, requests);
    if (self) portray_caller(sitting, self);
    portray_stuck_threads(sitting);
    goro__each_claim(copy_claim, sitting);
}

int goro__snapshot_take(struct snapshot *snapshot, unsigned options) {
    *snapshot = (struct snapshot){0};
    struct sitting sitting = {.snapshot = snapshot, .options = options};
    sitting.buckets = take(&sitting, BUCKETS * sizeof(void *));
    char *room = take(&sitting, FROZEN_SIZE_MAX + 2 * CACHE_LINE);
    if (sitting.lacks_memory) return -ENOMEM;
    sitting.stack_copy = room + -(uintptr_t)room % CACHE_LINE;

    int saved = errno;
    struct machine *m = this_machine_if_any();
    if (options & SNAPSHOT_DYING) {
        portray_all(&sitting, m);
    } else {
        if (m) m = enter();
        goro__stop_world(m && m->p ? m : NULL);
        portray_all(&sitting, m);
        goro__resume_world();
        if (m) leave(m);
    }
    errno = saved;
    goro__pile_sort(&snapshot->portraits, sizeof(struct portrait));
    return sitting.lacks_memory ? -ENOMEM : 0;
}

void goro__snapshot_free(struct snapshot *snapshot) {
    goro__pile_free(&snapshot->portraits);
    goro__pile_free(&snapshot->claims);
    goro__region_free(&snapshot->region);
}
