#include "platform/frames.h"

#include "platform/cpu.h"

struct walk {
    uintptr_t low, high; // what may be read
    uintptr_t bases[BASE_COUNT];
};

// Returns 0 for what is not known. A stack that is changing may have red zones anywhere.
__attribute__((no_sanitize_address)) static uintptr_t evaluate(const struct walk *walk,
                                                               struct formula formula) {
    if (!walk->bases[formula.base]) return 0;
    uintptr_t value = walk->bases[formula.base] + (uintptr_t)formula.offset;
    if (!formula.loads) return value;
    bool readable = value >= walk->low && value < walk->high && value % sizeof value == 0;
    return readable ? peek(*(uintptr_t *)value) : 0;
}

static uintptr_t saved_at(const struct walk *walk, int offset) {
    return evaluate(walk, (struct formula){BASE_STACK_POINTER, true, offset});
}

// No rule takes another's place, or two frames of one stack would each miss on every walk.
static const struct frame_rule *rule_at(uintptr_t return_address, struct rule_cache *cache) {
    if (cache->count == MOST_KNOWN_RULES) memset(cache, 0, sizeof *cache);
    struct known_rule *known = &cache->known[return_address % RULE_PLACES];
    while (known->return_address != return_address && known->return_address) {
        if (++known == cache->known + RULE_PLACES) known = cache->known;
    }
    if (known->return_address != return_address) {
        *known = (struct known_rule){return_address, goro__frame_rule(return_address)};
        cache->count++;
    }
    return &known->rule;
}

bool goro__frames_reach(const char *context, const char *top, struct rule_cache *cache) {
    struct walk walk = {(uintptr_t)context, (uintptr_t)top, {0}};
    uintptr_t *bases = walk.bases;
    bases[BASE_STACK_POINTER] = walk.low;
    bases[BASE_FRAME_POINTER] = saved_at(&walk, CONTEXT_FRAME_POINTER);
    uintptr_t return_address = saved_at(&walk, CONTEXT_RETURN_ADDRESS);
    bases[BASE_STACK_POINTER] += CONTEXT_SIZE;

    for (uintptr_t callee = 0;;) {
        const struct frame_rule *rule = rule_at(cpu_code_address(return_address), cache);
        if (rule->only_callee && rule->only_callee != callee) return false;
        uintptr_t end = bases[BASE_FRAME_END] = evaluate(&walk, rule->end);
        if (end <= bases[BASE_STACK_POINTER] || end > walk.high) return false;
        if (end == walk.high) return true;
        return_address = evaluate(&walk, rule->return_address);
        bases[BASE_FRAME_POINTER] = evaluate(&walk, rule->frame_pointer);
        bases[BASE_STACK_POINTER] = end;
        callee = rule->function;
    }
}
