// goro_wg_go: a goroutine that is counted in a group. The user's call travels inside another.
#include "platform/copy.h"
#include "sched/goroutine/wrapper.h"

#include <goro/goroutine.h>
#include <goro/panic.h>
#include <goro/waitgroup.h>

#include <stdlib.h>

struct member {
    goro_wg *group;
    const goro_func *func;
    union {
        alignas(JOB_ARGS_ALIGN) char bytes[JOB_ARGS_SIZE - 2 * sizeof(void *)];
        void *allocated;
    } args;
};
_Static_assert(sizeof(struct member) <= JOB_ARGS_SIZE, "spawning one allocates nothing");

static bool args_fit(const goro_func *func) {
    return func->size <= sizeof(((struct member *)0)->args) && func->align <= JOB_ARGS_ALIGN;
}

static void *args_of(struct member *member) {
    return args_fit(member->func) ? member->args.bytes : member->args.allocated;
}

static const goro_func *func_of(const void *packed) {
    return ((const struct member *)packed)->func;
}

static void run_member(void *packed) {
    struct member *member = packed;
    take_name_of(member->func);
    // A panic leaves no group to tell. If a wait returned, main could exit before the report.
    goro_wg *group = member->group;
    member->group = NULL;
    member->func->run(args_of(member));
    member->group = group;
}

// This also runs if the spawn fails, and so undoes the add.
static void drop_member(void *packed) {
    struct member *member = packed;
    if (member->func->drop) member->func->drop(args_of(member));
    if (!args_fit(member->func)) free(member->args.allocated);
    if (member->group) goro_wg_done(member->group);
}

void goro_wg_spawn(goro_wg *group, const goro_func *func, const void *args, const char *site) {
    static const struct wrapper wrapper = {{run_member, drop_member, goro__wrapper_name,
                                            sizeof(struct member), alignof(struct member)},
                                           func_of};
    struct member member;
    member.group = group;
    member.func = func;
    if (unlikely(!args_fit(func))) {
        size_t align = func->align > JOB_ARGS_ALIGN ? func->align : JOB_ARGS_ALIGN;
        member.args.allocated = aligned_alloc(align, round_up(func->size, align));
        if (!member.args.allocated) {
            if (func->drop) func->drop((void *)args);
            goro_panic("out of memory: cannot start a goroutine");
        }
    }
    if (func->size) copy_value(args_of(&member), args, func->size);
    goro_wg_add(group, 1);
    goro_spawn(&wrapper.func, &member, site);
}
