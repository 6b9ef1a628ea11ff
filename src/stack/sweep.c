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

// Settled slots, and the stack pointers of their users.
struct batch {
    struct run run;
    bool freezes;
    char *stack_pointers[STACK_BATCH];
};

static struct iovec pages_below(struct arena *arena, size_t index, char *address) {
    char *limit = slot_limit(arena, index);
    char *end = page_start(arena, address);
    return (struct iovec){limit, end > limit ? (size_t)(end - limit) : 0};
}

static void give_back(struct batch *batch) {
    struct run *run = &batch->run;
    size_t count = run->end - run->first;
    if (count > 0 && !(batch->freezes && goro__freeze(run, batch->stack_pointers))) {
        struct iovec dead[STACK_BATCH];
        for (size_t i = 0; i < count; i++) {
            dead[i] = pages_below(run->arena, run->first + i, batch->stack_pointers[i]);
        }
        goro__pages_renew_each(dead, count);
    }
    run_unlock(run);
}

// With the slot locked. Gives a stack pointer if the slot has settled just now.
static struct sighting age(struct arena *arena, size_t index, struct sweep *sweep) {
    struct sighting user = goro__sight(arena, index, sweep->warden);
    // A user may have moved to a stack of its own making, and then nothing is known to be dead.
    if (!user.stack_pointer || slot_holding(arena, user.stack_pointer) != index) {
        unsettle(arena);
        return (struct sighting){0};
    }
    if (state_at(arena, index) != SLOT_WATCHED) {
        set_state(arena, index, SLOT_SETTLED);
        return user;
    }
    if (sweep->trims_busy) {
        struct iovec deep = pages_below(arena, index, user.stack_pointer - BUSY_DEPTH);
        goro__pages_renew_each(&deep, 1);
    }
    set_state(arena, index, SLOT_RESTING);
    unsettle(arena);
    sweep->more = true;
    return (struct sighting){0};
}

static void sweep_open(struct arena *arena, struct sweep *sweep) {
    goro__watch_slots(arena, sweep->warden, SLOT_FLAGGED_BY_SWEEP, NULL);
    struct batch batch = {.run.arena = arena};
    for (size_t i = 0; i < arena->slot_count; i++) {
        if (state_at(arena, i) < SLOT_ACTIVE || state_at(arena, i) == SLOT_SETTLED) continue;
        if (i != batch.run.end || i - batch.run.first == STACK_BATCH) give_back(&batch);
        spin_lock(&arena->slots[i].lock);
        struct sighting user = age(arena, i, sweep);
        if (!user.stack_pointer) {
            spin_unlock(&arena->slots[i].lock);
            continue;
        }
        bool freezes = user.may_compact && goro__fits_frozen(arena, i, user.stack_pointer);
        if (freezes != batch.freezes) give_back(&batch);
        batch.freezes = freezes;
        run_add(&batch.run, i);
        batch.stack_pointers[i - batch.run.first] = user.stack_pointer;
    }
    give_back(&batch);
}

bool goro__stack_sweep(const struct warden *warden) {
    static unsigned sweeps;
    struct sweep sweep = {warden, ++sweeps % BUSY_TRIM_INTERVAL == 0, false};
    goro__arenas_retire_empty();
    sweep.more = !goro__arenas_unmap_retired();
    FOR_EACH_ARENA(arena) {
        if (!atomic_exchange(&arena->unsettled, false)) continue;
        if (arena_is_empty(arena)) {
            unsettle(arena);
            sweep.more = true;
            continue;
        }
        sweep_vacant(arena, &sweep);
        sweep_open(arena, &sweep);
        goro__shadow_tidy(arena);
    }
    goro__blocks_trim();
    return sweep.more;
}
