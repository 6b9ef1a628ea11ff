// For programs that are linked with --wrap=NAME.
#ifndef GORO_TESTS_SUPPORT_WRAP_H
#define GORO_TESTS_SUPPORT_WRAP_H

// Begins the function that other files get in place of `name`, and declares real_NAME.
#define WRAP(Result, name, ...) \
    Result real_##name(__VA_ARGS__) __asm__("__real_" #name); \
    Result wrap_##name(__VA_ARGS__) __asm__("__wrap_" #name); \
    Result wrap_##name(__VA_ARGS__)

#endif
