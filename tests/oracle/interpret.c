// Go's rules as a state machine, searched exhaustively. A step is indivisible: an actor carries out
// any one case that is ready, or else falls back or parks. A parked actor moves only when a
// partner, a close or its timeout ends the wait.
#include "program.h"

#include <string.h>

enum { MOST_STATES = 4000, SLOTS = 1 << 13 };

// All bytes, so that it has no padding and can be compared as memory.
struct state {
    struct outcome_of_run outcome;
    uint8_t at[MOST_ACTORS], parked[MOST_ACTORS];
    uint8_t holds[MOST_ACTORS]; // the operation that took its lock, or 0
    uint8_t closed[CHANNELS], mutex_uses, writes;
};

static const struct program *program;
static struct state states[MOST_STATES];
static uint16_t slots[SLOTS]; // one more than an index into `states`
static size_t state_count, moves;
static bool rejected;

static struct {
    struct outcome_of_run outcome;
    bool seen;
} outcomes[MOST_STATES];
static size_t outcome_count;

static void reach(const struct state *state) {
    moves++;
    size_t hash = 0;
    for (size_t i = 0; i < sizeof *state; i++) {
        hash = hash * 131 + ((const uint8_t *)state)[i];
    }
    size_t slot = (hash * 0x9e3779b97f4a7c15 >> 40) % SLOTS;
    for (; slots[slot]; slot = (slot + 1) % SLOTS) {
        if (memcmp(&states[slots[slot] - 1], state, sizeof *state) == 0) return;
    }
    if (state_count == MOST_STATES) {
        rejected = true;
        return;
    }
    states[state_count++] = *state;
    slots[slot] = (uint16_t)state_count;
}

static const struct step *step_of(const struct state *state, int actor) {
    int at = state->at[actor];
    return at < program->step_count[actor] ? &program->steps[actor][at] : NULL;
}

static struct state after(struct state state, int actor, int result) {
    state.outcome.results[actor][state.at[actor]++] = (uint8_t)result;
    state.parked[actor] = false;
    return state;
}

static void complete(struct state state, int actor, int result) {
    state = after(state, actor, result);
    reach(&state);
}

static int length(const struct state *state, int channel) {
    int count = 0;
    while (channel != NIL && count < MOST_CAPACITY && state->outcome.buffers[channel][count]) {
        count++;
    }
    return count;
}

// Passes `value`, or nothing if that is 0, through the buffer. Returns what comes out first.
static int shift(struct state *state, int channel, uint8_t value) {
    uint8_t *buffer = state->outcome.buffers[channel];
    int count = length(state, channel), oldest = buffer[0];
    if (count == 0) return value;
    memmove(buffer, buffer + 1, (size_t)count - 1);
    buffer[count - 1] = value;
    return oldest;
}

static bool waits_on(const struct state *state, int actor, int index, int channel) {
    const struct step *step = step_of(state, actor);
    return state->parked[actor] && index < step->case_count &&
           step->cases[index].channel == channel;
}

static void meet_partners(const struct state *state, int actor, int index, struct step_case own) {
    for (int other = 0; other < program->actor_count; other++) {
        for (int i = 0; i < MOST_CASES; i++) {
            if (!waits_on(state, other, i, own.channel)) continue;
            if (step_of(state, other)->cases[i].sends == own.sends) continue;
            struct state next = *state;
            int sender = own.sends ? actor : other;
            int value = shift(&next, own.channel, value_of(sender, state->at[sender]));
            complete(after(next, other, case_result(i, own.sends ? value : 0)), actor,
                     case_result(index, own.sends ? 0 : value));
        }
    }
}

static void try_case(struct state state, int actor, int index, struct step_case own) {
    if (own.channel == NIL) return;
    size_t before = moves;
    meet_partners(&state, actor, index, own);
    if (moves != before) return;
    int count = length(&state, own.channel);
    if (!own.sends) {
        if (count == 0 && !state.closed[own.channel]) return;
        int value = shift(&state, own.channel, 0);
        complete(state, actor, case_result(index, value));
    } else if (state.closed[own.channel]) {
        complete(state, actor, PANICKED);
    } else if (count < program->capacity[own.channel]) {
        state.outcome.buffers[own.channel][count] = value_of(actor, state.at[actor]);
        complete(state, actor, case_result(index, 0));
    }
}

static void communicate(struct state state, int actor, const struct step *step) {
    if (state.parked[actor]) {
        if (step->operation == OP_SELECT_TIMEOUT) complete(state, actor, FELL_BACK);
        return;
    }
    size_t before = moves;
    for (int i = 0; i < step->case_count; i++) {
        try_case(state, actor, i, step->cases[i]);
    }
    if (moves != before) return;
    if (step->operation == OP_SELECT_DEFAULT) {
        complete(state, actor, FELL_BACK);
    } else {
        state.parked[actor] = true;
        reach(&state);
    }
}

// Ends the waits on a channel that has just been closed, each by any of its cases on it.
static void release_waiters(const struct state *state, int channel) {
    for (int actor = 0; actor < program->actor_count; actor++) {
        size_t before = moves;
        for (int i = 0; i < MOST_CASES; i++) {
            if (!waits_on(state, actor, i, channel)) continue;
            bool sends = step_of(state, actor)->cases[i].sends;
            struct state next = after(*state, actor, sends ? PANICKED : case_result(i, 0));
            release_waiters(&next, channel);
        }
        if (moves != before) return;
    }
    reach(state);
}

static void close_channel(struct state state, int actor, int channel) {
    if (channel == NIL || state.closed[channel]) return complete(state, actor, PANICKED);
    state = after(state, actor, 0);
    state.closed[channel] = true;
    release_waiters(&state, channel);
}

static void take_lock(struct state state, int actor, enum operation how) {
    bool behind_writer = false;
    for (int other = 0; other < program->actor_count; other++) {
        int held = state.holds[other];
        bool same_lock = held && (held == OP_LOCK) == (how == OP_LOCK);
        if (same_lock && !(held == OP_READ_LOCK && how == OP_READ_LOCK)) return;
        const struct step *step = step_of(&state, other);
        behind_writer |= how == OP_READ_LOCK && step && step->operation == OP_WRITE_LOCK;
    }
    state.holds[actor] = (uint8_t)how;
    uint8_t *uses = how == OP_LOCK ? &state.mutex_uses : &state.writes;
    int result = how == OP_READ_LOCK ? *uses : (*uses)++;
    complete(state, actor, result);
    // The writer may be waiting already, and keep this reader out: that move cannot be relied on.
    if (behind_writer) moves--;
}

static void move(struct state state, int actor, const struct step *step) {
    switch (step->operation) {
    case OP_CLOSE:
        return close_channel(state, actor, step->cases[0].channel);
    case OP_LEN:
        return complete(state, actor, length(&state, step->cases[0].channel));
    case OP_LOCK:
    case OP_WRITE_LOCK:
    case OP_READ_LOCK:
        return take_lock(state, actor, step->operation);
    case OP_UNLOCK:
        state.holds[actor] = 0;
        return complete(state, actor, 0);
    default:
        return communicate(state, actor, step);
    }
}

size_t interpret(const struct program *subject) {
    program = subject;
    state_count = outcome_count = 0;
    rejected = false;
    memset(slots, 0, sizeof slots);
    reach(&(struct state){0});
    for (size_t i = 0; i < state_count && !rejected; i++) {
        bool finished = true;
        moves = 0;
        for (int actor = 0; actor < program->actor_count; actor++) {
            const struct step *step = step_of(&states[i], actor);
            if (step) move(states[i], actor, step);
            finished &= !step;
        }
        if (finished) {
            outcomes[outcome_count].outcome = states[i].outcome;
            outcomes[outcome_count++].seen = false;
        } else if (moves == 0) {
            rejected = true;
        }
    }
    return rejected ? 0 : outcome_count;
}

bool is_allowed(const struct outcome_of_run *outcome, size_t *distinct) {
    for (size_t i = 0; i < outcome_count; i++) {
        if (memcmp(&outcomes[i].outcome, outcome, sizeof *outcome) != 0) continue;
        *distinct += !outcomes[i].seen;
        outcomes[i].seen = true;
        return true;
    }
    return false;
}
