// What GORO_TASK adds to GORO_FUNC: a runner that keeps the result, and a packer that names it.
#ifndef GORO_DETAIL_TASK_H
#define GORO_DETAIL_TASK_H

#include <goro/call.h>

// clang-format off

#ifdef __cplusplus

#define GORO__TASK(...) static_assert(true, "")

#else

#define GORO__TASK(f, id, label, ...) \
    GORO__FUNC(f, id, label, __VA_ARGS__); \
    \
    struct goro__task_call##id { \
        const goro_task *task; \
        struct goro__args##id args; \
    }; \
    \
    GORO__UNUSED static inline int goro__task_run##id(void *goro__packed) { \
        GORO__UNUSED struct goro__args##id *goro__args = goro__packed; \
        _Static_assert(GORO__SAME(__typeof__(GORO__INVOKE(f, id, __VA_ARGS__)), int), \
                       "goro: a task must return int, and " label " does not"); \
        return GORO__INVOKE(f, id, __VA_ARGS__); \
    } \
    \
    GORO__UNUSED static inline struct goro__task_call##id goro__task_pack##id( \
        GORO__VOID_IF_EMPTY(__VA_ARGS__) \
        GORO__EACH(GORO__ARG_DECLARE, GORO__COMMA, id, __VA_ARGS__)) { \
        static const goro_task goro__task = {&goro__func##id, goro__task_run##id}; \
        return (struct goro__task_call##id){ \
            &goro__task, \
            goro__pack##id(GORO__EACH(GORO__ARG_NAME, GORO__COMMA, id, __VA_ARGS__)).args}; \
    } \
    \
    struct goro__task_call##id /* takes the caller's semicolon */

#define GORO__GROUP_GO(id, group, wait, packed) ({ \
    goro_group *GORO__JOIN(id, _group) = (group); \
    GORO__DECLARE_PACKED(id, packed, "GORO_TASK") \
    goro_group_spawn(GORO__JOIN(id, _group), wait, id.task, &id.args, GORO__SITE); \
})

#endif

// clang-format on

#endif
