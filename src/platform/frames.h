// Following a suspended context's frames outwards, by the unwind tables.
//
// The compiler's unwinder reads wherever a return address points, so a coroutine with a made-up one
// would crash it. This reads only the given stack and the loaded files, and so may even be given a
// stack that is changing.
#ifndef GORO_PLATFORM_FRAMES_H
#define GORO_PLATFORM_FRAMES_H

#include "platform/frame_rule.h"

enum { RULE_PLACES = 251, MOST_KNOWN_RULES = RULE_PLACES * 3 / 4 };

// Starts zeroed. It does not notice that a file is unloaded, so it is not to be kept for long.
struct rule_cache {
    size_t count;
    struct known_rule {
        uintptr_t return_address;
        struct frame_rule rule;
    } known[RULE_PLACES];
};

// Says whether the frames lead, each above the last, from `context` to the function that
// goro__switch_to_new called at `top`. When in doubt it says no. It may wait for the loader's lock.
bool goro__frames_reach(const char *context, const char *top, struct rule_cache *cache);

#endif
