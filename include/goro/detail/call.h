// What GORO_FUNC generates, and how goro_go, goro_defer and goro_try use it.
//
// Those macros paste goro__pack_ onto the call they are given, which turns f(a, b) into
// goro__pack_f(a, b). That packer has f's parameters, so the compiler checks and converts the
// arguments as in any call. It returns them in a struct, beside the goro_func that can run them.
#ifndef GORO_DETAIL_CALL_H
#define GORO_DETAIL_CALL_H

#include <goro/detail/types.h>

// clang-format off

#ifdef __cplusplus

// C++ has only the plain functions, but includes headers that hold GORO_FUNC lines.
#define GORO__FUNC(...) static_assert(true, "")

#else

// `f` is the function and `id` its name, pasted before any macro of that name could replace it.
#define GORO__FUNC(f, id, label, ...) \
    _Static_assert(!GORO__TOO_MANY(__VA_ARGS__), \
                   "goro: " label " has more than eight parameters; put some in a struct"); \
    GORO__EACH(GORO__ARG_CHECK, GORO__NOTHING, label, __VA_ARGS__) \
    GORO__EACH(GORO__ARG_CLASSIFY, GORO__NOTHING, id, __VA_ARGS__) \
    \
    /* Whole words, so that the runtime can copy it a word at a time. */ \
    struct __attribute__((aligned(8))) goro__args##id { \
        GORO__EACH(GORO__ARG_DECLARE, GORO__SEMICOLON, id, __VA_ARGS__) __VA_OPT__(;) \
    }; \
    struct goro__call##id { \
        const goro_func *func; \
        struct goro__args##id args; \
    }; \
    \
    GORO__UNUSED static inline void goro__run##id(void *goro__packed) { \
        GORO__UNUSED struct goro__args##id *goro__args = goro__packed; \
        typedef __typeof__(GORO__INVOKE(f, id, __VA_ARGS__)) goro__result; \
        _Static_assert(GORO__SAME(__typeof__(f), \
                                  goro__result(GORO__VOID_IF_EMPTY(__VA_ARGS__) __VA_ARGS__)), \
                       "goro: GORO_FUNC types differ from the prototype of " label); \
        GORO__WARNINGS_PUSH GORO__WARNING_OFF("-Wunused-result") \
        (void)GORO__INVOKE(f, id, __VA_ARGS__); \
        GORO__WARNINGS_POP \
    } \
    \
    GORO__UNUSED static inline void goro__drop##id(void *goro__packed) { \
        GORO__UNUSED struct goro__args##id *goro__args = goro__packed; \
        GORO__EACH(GORO__ARG_RELEASE, GORO__NOTHING, id, __VA_ARGS__) \
    } \
    \
    GORO__UNUSED static const goro_func goro__func##id = { \
        goro__run##id, \
        (0 GORO__EACH(GORO__ARG_COUNT, GORO__NOTHING, id, __VA_ARGS__)) ? goro__drop##id : NULL, \
        label, sizeof(struct goro__args##id), __alignof__(struct goro__args##id)}; \
    \
    GORO__UNUSED static inline struct goro__call##id goro__pack##id( \
        GORO__VOID_IF_EMPTY(__VA_ARGS__) \
        GORO__EACH(GORO__ARG_DECLARE, GORO__COMMA, id, __VA_ARGS__)) { \
        GORO__EACH(GORO__ARG_RETAIN, GORO__NOTHING, id, __VA_ARGS__) \
        return (struct goro__call##id){ \
            &goro__func##id, {GORO__EACH(GORO__ARG_NAME, GORO__COMMA, id, __VA_ARGS__)}}; \
    } \
    \
    struct goro__call##id /* takes the caller's semicolon */

#define GORO__INVOKE(f, id, ...) (f)(GORO__EACH(GORO__ARG_LOAD, GORO__COMMA, id, __VA_ARGS__))
#define GORO__SEMICOLON() ;

#define GORO__ARG_CHECK(label, n, T) \
    _Static_assert(!GORO__SAME(T, void), "goro: give no type for " label ", not even void"); \
    _Static_assert(!GORO__DECAYS(T), \
                   "goro: write an array or function parameter of " label " as a pointer");
#define GORO__ARG_CLASSIFY(id, n, T) GORO__DECLARE_IS_COUNTED(goro__counted##n##id, T)
#define GORO__ARG_COUNT(id, n, T) + goro__counted##n##id
#define GORO__ARG_DECLARE(id, n, T) __typeof__(T) goro__arg##n
#define GORO__ARG_NAME(id, n, T) goro__arg##n
#define GORO__ARG_LOAD(id, n, T) goro__args->goro__arg##n
#define GORO__ARG_RETAIN(id, n, T) \
    GORO__IF_COUNTED(goro__counted##n##id, goro_object_retain, goro__arg##n);
#define GORO__ARG_RELEASE(id, n, T) \
    GORO__IF_COUNTED(goro__counted##n##id, goro_object_release, goro__args->goro__arg##n);
#define GORO__IF_COUNTED(counted, action, x) \
    __builtin_choose_expr(counted, action(GORO__OBJECT(__builtin_choose_expr(counted, x, 0))), \
                          (void)0)

// Declares `call` as the packed call. gcc 12 and clang 14 would only warn about a wrong pointer.
// Without a packer, `packed` is a call of an undeclared function, and so an int.
#define GORO__DECLARE_CALL(call, packed) GORO__DECLARE_PACKED(call, packed, "GORO_FUNC")
#define GORO__DECLARE_PACKED(call, packed, line) \
    GORO__WARNINGS_PUSH \
    GORO__WARNING_FATAL("-Wincompatible-pointer-types") \
    GORO__WARNING_FATAL("-Wint-conversion") \
    GORO__WARNING_FATAL("-Wimplicit-function-declaration") \
    GORO__QUALIFIER_WARNINGS_FATAL \
    __auto_type call = packed; \
    GORO__WARNINGS_POP \
    _Static_assert(GORO__IS_STRUCT(__typeof__(call)), \
                   "goro: this must be a call of a function that has a " line " line above it");

#ifdef __clang__
#define GORO__QUALIFIER_WARNINGS_FATAL
#define GORO__FORBID_JUMPS_PAST(id)
#else
#define GORO__QUALIFIER_WARNINGS_FATAL \
    GORO__WARNING_FATAL("-Wdiscarded-qualifiers") \
    GORO__WARNING_FATAL("-Wdiscarded-array-qualifiers")
// gcc lets a goto skip a variable's declaration and still runs its cleanup. It does refuse a jump
// into the scope of a variably modified type, and this one costs no code.
#define GORO__FORBID_JUMPS_PAST(id) \
    GORO__WARNINGS_PUSH GORO__WARNING_OFF("-Wvla") \
    GORO__UNUSED typedef char id##_cannot_jump_past_defer[((void)0, 1)]; \
    GORO__WARNINGS_POP
#endif

#define GORO__GO(id, packed) ({ \
    GORO__DECLARE_CALL(id, packed) \
    goro_spawn(id.func, &id.args, GORO__SITE); \
})

#define GORO__GO_WITH(id, options, packed) ({ \
    const goro_options *GORO__JOIN(id, _options) = (options); \
    GORO__DECLARE_CALL(id, packed) \
    goro_spawn_with(GORO__JOIN(id, _options), id.func, &id.args, GORO__SITE); \
})

#define GORO__TRY(id, packed) ({ \
    GORO__DECLARE_CALL(id, packed) \
    goro_protect(id.func, &id.args); \
})

#endif

// clang-format on

#endif
