// Error groups. A task's last touch of its group is the wait group's done, after which the waiter
// may free it.
#include <goro.h>

#include "platform/copy.h"
#include "sched/goroutine/wrapper.h"
#include "time/later.h"

#include <stdlib.h>
#include <string.h>

struct goro_group {
    goro_ctx *ctx;
    goro_chan(goro_unit) slots; // holds one for each running task; nil without a limit
    goro_wg tasks;
    _Atomic int error;
    _Atomic(char *) panic_text;
    _Atomic bool panic_raised;
};

// A task's goroutine's arguments, which fill a job so that most tasks need no allocation.
struct member {
    goro_group *group;
    const goro_task *task;
    void *allocation; // holds the task's arguments if they do not fit below
    void *large_args;
    alignas(JOB_ARGS_ALIGN) char args[JOB_ARGS_SIZE - 4 * sizeof(void *)];
};

static char lost_text[] = "a task panicked, and there was no memory for its text";

goro_group *goro_group_new(goro_ctx *parent, size_t limit) {
    // Each of the three steps may panic.
    goro_ctx *ctx = goro_with_cancel(parent);
    goro_defer_release(ctx);
    goro_chan(goro_unit) slots = NULL;
    if (limit) slots = goro_make(goro_unit, limit < INT32_MAX ? limit : INT32_MAX);
    goro_defer_release(slots);
    goro_group *group = malloc(sizeof *group);
    if (!group) goro_panic("out of memory for a group");
    *group = (goro_group){.ctx = goro_retain(ctx), .slots = goro_retain(slots)};
    return group;
}

goro_ctx *goro_group_ctx(goro_group *group) {
    return group->ctx;
}

static void *args_of(struct member *member) {
    return member->allocation ? member->large_args : member->args;
}

static void run_task(void *packed) {
    struct member *member = packed;
    int error = member->task->run(args_of(member)), none = 0;
    if (error && atomic_compare_exchange_strong(&member->group->error, &none, error)) {
        goro_ctx_cancel_cause(member->group->ctx, error);
    }
}

static void free_text(char *text) {
    if (text != lost_text) free(text);
}

static void record_panic(goro_group *group, const char *text) {
    char *copy = strdup(text), *none = NULL;
    if (!copy) copy = lost_text;
    if (!atomic_compare_exchange_strong(&group->panic_text, &none, copy)) free_text(copy);
    goro_ctx_cancel(group->ctx);
}

static const goro_func *func_of(const void *packed) {
    return ((const struct member *)packed)->task->func;
}

static void run_member(void *packed) {
    static const goro_func guarded = {run_task, NULL, "a group's task", sizeof(struct member),
                                      alignof(struct member)};
    struct member *member = packed;
    take_name_of(func_of(member));
    const char *text = goro_protect(&guarded, member);
    if (text) record_panic(member->group, text);
}

static void finish_member(void *packed) {
    struct member *member = packed;
    goro_group *group = member->group;
    drop_arguments(member->task->func, args_of(member));
    if (member->allocation) free(member->allocation);
    if (group->slots) goro_recv(group->slots);
    goro_wg_done(&group->tasks);
}

static bool take_slot(goro_group *group, bool wait) {
    if (!group->slots) return true;
    if (wait) {
        goro_send(group->slots, (goro_unit){});
        return true;
    }
    goro_select {
        goro_on_send(group->slots, (goro_unit){}) {
            return true;
        }
        goro_on_default {}
    } goro_end;
    return false;
}

bool goro_group_spawn(goro_group *group, bool wait, const goro_task *task, const void *args,
                      const char *site) {
    static const struct wrapper wrapper = {{run_member, finish_member, goro__wrapper_name,
                                            sizeof(struct member), alignof(struct member)},
                                           func_of};
    const goro_func *func = task->func;
    struct member member = {.group = group, .task = task};
    if (func->size > sizeof member.args || func->align > JOB_ARGS_ALIGN) {
        struct saved_call call;
        member.allocation = goro__allocate_with_call(0, &call, func, args, site);
        member.large_args = call.args;
    } else if (func->size) {
        copy_value(member.args, args, func->size);
    }
    if (!take_slot(group, wait)) {
        drop_arguments(func, args_of(&member));
        free(member.allocation);
        return false;
    }
    goro_wg_add(&group->tasks, 1);
    goro_spawn(&wrapper.func, &member, site);
    return true;
}

typedef int task_function(goro_ctx *ctx, void *arg);

// The context comes by way of the group, which saves retaining it for each task.
static int call_with_context(goro_group *group, task_function *fn, void *arg) {
    return fn(group->ctx, arg);
}
GORO_TASK(call_with_context, goro_group *, task_function *, void *);

void goro_group_go_fn(goro_group *group, task_function *fn, void *arg) {
    goro_group_go(group, call_with_context(group, fn, arg));
}

int goro_group_wait(goro_group *group) {
    goro_wg_wait(&group->tasks);
    goro_ctx_cancel(group->ctx);
    char *text = atomic_load(&group->panic_text);
    if (text) {
        atomic_store(&group->panic_raised, true);
        goro_panic(text);
    }
    return atomic_load(&group->error);
}

static void free_group(goro_group *group) {
    free_text(atomic_load(&group->panic_text));
    goro_release(group->slots);
    goro_release(group->ctx);
    free(group);
}
GORO_FUNC(free_group, goro_group *);

void goro_group_end(goro_group *group) {
    if (!group) return;
    goro_defer(free_group(group));
    goro_ctx_cancel(group->ctx);
    goro_wg_wait(&group->tasks);
    char *text = atomic_load(&group->panic_text);
    if (text && !atomic_load(&group->panic_raised)) goro_panic(text);
}
