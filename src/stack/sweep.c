// One sweep notes what is unused, and the next gives it back if it still is.
#include "stack/blocks.h"
#include "stack/compact.h"
#include "stack/guard.h"
#include "stack/pages.h"
#include "stack/watch.h"

// A user that keeps waking would fault its pages back in, so it loses only the deep ones, and
// seldom.
enum { BUSY_TRIM_INTERVAL = 3, BUSY_DEPTH = 64 << 10 };

struct sweep {
    const struct warden *warden;
    bool trims_busy;
    bool more; // the next sweep has something to give back
};

// ---- Vacant slots

static void purge(struct run *run) {
    struct arena *arena = run->arena;
    bool has_pages = false;
    for (size_t i = run->first; i < run->end; i++) {
        has_pages |= state_at(arena, i) == SLOT_STALE;
        set_state(arena, i, SLOT_CLEAN);
    }
    if (has_pages) {
        if (goro__pages_renew(slot_start(arena, run->first), slot_start(arena, run->end))) {
            goro__guards_forget(run);
        }
        goro__pages_discard(
            page_start(arena, (char *)annex_at(arena, run->first) + arena->page_size - 1),
            page_start(arena, (char *)annex_at(arena, run->end)));
    }
    run_unlock(run);
}

static void sweep_vacant(struct arena *arena, struct sweep *sweep) {
    struct run run = {.arena = arena};
    for (size_t i = 0; i < arena->slot_count; i++) {
        if (state_at(arena, i) < SLOT_ACTIVE) {
            spin_lock(&arena->slots[i].lock);
            if (state_at(arena, i) <= SLOT_STALE) {
                run_add(&run, i);
                continue;
            }
            if (state_at(arena, i) == SLOT_USED) {
                set_state(arena, i, SLOT_STALE);
                unsettle(arena);
                sweep->more = true;
            }
            spin_unlock(&arena->slots[i].lock);
        }
        purge(&run);
    }
    purge(&run);
}

// ---- Open slots

// A user may have moved to a stack of its own making, and then nothing is known to be dead.
static bool is_on_slot(struct arena *arena, size_t index, const char *stack_pointer) {
    return slot_holding(arena, stack_pointer) == index;
}

static void trim(struct arena *arena, size_t index, char *stack_pointer, size_t margin) {
    if (!is_on_slot(arena, index, stack_pointer)) return;
    goro__pages_renew(slot_start(arena, index) + GUARD_SIZE,
                      page_start(arena, stack_pointer - margin));
}

// With the slot locked. Returns the stack pointer if the stack is to be frozen.
static char *sweep_slot(struct arena *arena, size_t index, struct sweep *sweep) {
    struct sighting user = goro__sight(arena, index, sweep->warden);
    if (!user.stack_pointer) {
        unsettle(arena);
    } else if (state_at(arena, index) == SLOT_WATCHED) {
        if (sweep->trims_busy) trim(arena, index, user.stack_pointer, BUSY_DEPTH);
        set_state(arena, index, SLOT_RESTING);
        unsettle(arena);
        sweep->more = true;
    } else {
        set_state(arena, index, SLOT_SETTLED);
        if (user.may_compact && is_on_slot(arena, index, user.stack_pointer)) {
            return user.stack_pointer;
        }
        trim(arena, index, user.stack_pointer, 0);
    }
    return NULL;
}

static void freeze_or_trim(struct run *run, char **stack_pointers) {
    if (run->first < run->end && !goro__freeze(run, stack_pointers)) {
        for (size_t i = run->first; i < run->end; i++) {
            trim(run->arena, i, stack_pointers[i - run->first], 0);
        }
    }
    run_unlock(run);
}

static void sweep_open(struct arena *arena, struct sweep *sweep) {
    goro__watch_slots(arena, sweep->warden, SLOT_FLAGGED_BY_SWEEP, NULL);
    struct run run = {.arena = arena};
    char *stack_pointers[STACK_BATCH];
    for (size_t i = 0; i < arena->slot_count; i++) {
        if (state_at(arena, i) >= SLOT_ACTIVE && state_at(arena, i) != SLOT_SETTLED) {
            spin_lock(&arena->slots[i].lock);
            char *stack_pointer = sweep_slot(arena, i, sweep);
            if (stack_pointer && goro__fits_frozen(arena, i, stack_pointer)) {
                run_add(&run, i);
                stack_pointers[i - run.first] = stack_pointer;
                if (run.end - run.first < STACK_BATCH) continue;
            } else {
                if (stack_pointer) trim(arena, i, stack_pointer, 0);
                spin_unlock(&arena->slots[i].lock);
            }
        }
        freeze_or_trim(&run, stack_pointers);
    }
    freeze_or_trim(&run, stack_pointers);
}

bool goro__stack_sweep(const struct warden *warden) {
    static unsigned sweeps;
    struct sweep sweep = {warden, ++sweeps % BUSY_TRIM_INTERVAL == 0, false};
    FOR_EACH_ARENA(arena) {
        if (!atomic_exchange(&arena->unsettled, false)) continue;
        if (goro__arena_retire_if_empty(arena)) {
            unsettle(arena);
            sweep.more = true;
            continue;
        }
        sweep_vacant(arena, &sweep);
        sweep_open(arena, &sweep);
        goro__shadow_tidy(arena);
    }
    goro__blocks_trim();
    return !goro__arenas_unmap_retired() || sweep.more;
}
