// The parties to a round, and the record of what they delivered.
#include "stress.h"

static void act(struct actor *self, send_chan(goro_unit) finished) {
    bool locked = actor_random(self, 16) == 0;
    if (locked) goro_lock_thread();
    self->body(self);
    if (locked) goro_unlock_thread();
    goro_close(finished);
}
GORO_FUNC(act, struct actor *, send_chan(goro_unit));

static void *act_on_thread(void *actor) {
    act(actor, ((struct actor *)actor)->finished);
    return NULL;
}

void actors_start(struct actor *actors, size_t count, void (*body)(struct actor *), void *shared) {
    // Plain threads set a slow pace, so some groups go without.
    bool with_threads = test_random_below(2);
    for (size_t i = 0; i < count; i++) {
        struct actor *actor = &actors[i];
        *actor = (struct actor){.body = body,
                                .shared = shared,
                                .index = i,
                                .random = test_random() | 1,
                                .finished = goro_make(goro_unit, 0),
                                .is_thread = with_threads && test_random_below(3) == 0};
        if (actor->is_thread) {
            actor->thread = start_thread(act_on_thread, actor);
        } else {
            go(act(actor, actor->finished));
        }
    }
}

size_t actors_join(struct actor *actors, size_t count) {
    size_t delivered = 0;
    for (struct actor *actor = actors; actor < actors + count; actor++) {
        CHECK(!goro_recv_ok(actor->finished, NULL));
        goro_release(actor->finished);
        if (actor->is_thread) join_thread(actor->thread);
        delivered += actor->delivered;
    }
    return delivered;
}

size_t actor_random(struct actor *self, size_t limit) {
    self->random ^= self->random << 13;
    self->random ^= self->random >> 7;
    self->random ^= self->random << 17;
    return (self->random >> 16) % limit;
}

void actor_dawdle(struct actor *self) {
    size_t choice = actor_random(self, 256);
    goro_duration moment = (goro_duration)actor_random(self, 50 * GORO_US);
    if (choice == 0) {
        raw_sleep(moment);
    } else if (choice == 1) {
        goro_blocking_begin();
        raw_sleep(moment);
        goro_blocking_end();
    } else if (choice < 4) {
        goro_sleep(moment);
    } else if (choice < 8) {
        compute_for(moment);
    } else if (choice < 24 && !self->is_thread) {
        goro_yield();
    }
}

struct ledger ledger_new(size_t limit) {
    struct ledger ledger = {limit, calloc(limit, sizeof *ledger.arrived)};
    CHECK(ledger.arrived);
    return ledger;
}

void ledger_enter(struct ledger *ledger, struct actor *self, size_t value) {
    CHECK(value < ledger->limit);
    atomic_store_explicit(&ledger->arrived[value], true, memory_order_relaxed);
    self->delivered++;
}

size_t ledger_close(struct ledger *ledger) {
    size_t arrived = 0;
    for (size_t value = 0; value < ledger->limit; value++) {
        arrived += ledger->arrived[value];
    }
    free(ledger->arrived);
    return arrived;
}
