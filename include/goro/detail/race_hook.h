// How goro_explore learns of a data race. ThreadSanitizer calls __tsan_on_report after each report,
// and has a weak one of its own that only a strong definition in the program can replace: one in
// the shared library would come too late. So each file that calls goro_explore gets a definition.
// It is in assembly because C cannot ask the linker to keep one of several strong copies.
#ifndef GORO_DETAIL_RACE_HOOK_H
#define GORO_DETAIL_RACE_HOOK_H

#include <goro/base.h>

GORO_BEGIN_DECLS
GORO_API void goro__note_race(void);
GORO_END_DECLS

#if defined(__SANITIZE_THREAD__)
#define GORO__FINDS_RACES
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define GORO__FINDS_RACES
#endif
#endif

#ifdef GORO__FINDS_RACES

#ifdef __aarch64__
#define GORO__JUMP_TO_NOTE_RACE "hint 34\nb goro__note_race\n" // the first is `bti c`
#else
#define GORO__JUMP_TO_NOTE_RACE "endbr64\njmp goro__note_race@PLT\n"
#endif

// The operand keeps the function from being dropped by link-time optimisation.
static inline void goro__define_race_hook(void) {
    __asm__(".ifndef __tsan_on_report\n"
            ".pushsection .text.__tsan_on_report, \"axG\", %%progbits, __tsan_on_report, comdat\n"
            ".globl __tsan_on_report\n"
            ".type __tsan_on_report, %%function\n"
            ".p2align 2\n"
            "__tsan_on_report:\n" GORO__JUMP_TO_NOTE_RACE ".popsection\n"
            ".endif"
            :
            : "r"(goro__note_race));
}

#define goro_explore(...) (goro__define_race_hook(), goro_explore(__VA_ARGS__))

#endif

#endif
