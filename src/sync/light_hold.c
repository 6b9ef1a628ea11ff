#include "sync/light_hold.h"

// A bell is 0 while its porch is empty. Otherwise it is the address of the mutex that all there
// wait for, or SEVERAL_MUTEXES. The porch's lock guards it.
uintptr_t goro__porch_bells[GORO__PORCHES];
enum { SEVERAL_MUTEXES = 1 };

static struct porch {
    struct spin_lock lock;
    struct list visitors;
} porches[GORO__PORCHES];

struct visitor {
    struct waiter waiter;
    const goro_mutex *mutex;
    bool fenced; // since the bell was set for its mutex
};

static struct visitor *visitor_of(struct link *link) {
    return CONTAINER_OF(link, struct visitor, waiter.link);
}

static struct porch *lock_porch(const goro_mutex *mutex) {
    struct porch *porch = &porches[goro__porch_of(mutex)];
    spin_lock(&porch->lock);
    return porch;
}

static uintptr_t bell_of(const goro_mutex *mutex) {
    return peek(goro__porch_bells[goro__porch_of(mutex)]);
}

static void set_bell(const struct porch *porch, uintptr_t bell) {
    __atomic_store_n(&goro__porch_bells[porch - porches], bell, __ATOMIC_RELAXED);
}

static bool bell_rings_for(const goro_mutex *mutex) {
    uintptr_t bell = bell_of(mutex);
    return bell == (uintptr_t)mutex || bell == SEVERAL_MUTEXES;
}

static uintptr_t bell_with(uintptr_t bell, const goro_mutex *mutex) {
    return !bell || bell == (uintptr_t)mutex ? (uintptr_t)mutex : SEVERAL_MUTEXES;
}

static void leave_porch(struct porch *porch, struct visitor *visitor) {
    wait_queue_withdraw(&porch->visitors, &visitor->waiter);
    if (!porch->visitors.first) set_bell(porch, 0);
}

// Returns whether the caller must park. If not, it has left the porch again.
static bool join_porch(struct visitor *self) {
    struct porch *porch = lock_porch(self->mutex);
    struct visitor *last = porch->visitors.last ? visitor_of(porch->visitors.last) : NULL;
    self->fenced = last && last->mutex == self->mutex && last->fenced;
    list_append(&porch->visitors, &self->waiter.link);
    set_bell(porch, bell_with(bell_of(self->mutex), self->mutex));
    if (!self->fenced) {
        spin_unlock(&porch->lock);
        goro__heavy_fence();
        spin_lock(&porch->lock);
        self->fenced = true;
    }
    bool parks = !self->waiter.queued || goro__mutex_is_held_lightly(self->mutex);
    if (!parks) leave_porch(porch, self);
    spin_unlock(&porch->lock);
    return parks;
}

// Returns false if ctx is cancelled first.
static bool visit_porch(struct machine **m, goro_ctx *ctx, const goro_mutex *mutex,
                        const char *reason) {
    struct visitor local;
    struct visitor *self = wait_record((*m)->g, &local);
    self->mutex = mutex;
    waiter_prepare_for(&self->waiter, *m, ctx);
    if (!join_porch(self)) {
        (*m)->g->waits_off_stack = false;
        return true;
    }
    if (park_for(m, ctx, reason, &self->waiter)) return true;
    struct porch *porch = lock_porch(mutex);
    leave_porch(porch, self);
    spin_unlock(&porch->lock);
    return false;
}

static bool seize_or_let_go(struct machine *m, struct turns *turns) {
    if (goro__turns_seize(m, turns)) return true;
    word_let_go(m, &turns->word);
    return false;
}

bool goro__mutex_seize(struct machine **m, goro_ctx *ctx, goro_mutex *mutex, const char *reason) {
    struct turns *turns = &mutex_of(mutex)->turns;
    struct lightness *lightness = &mutex_of(mutex)->lightness;
    end_streak(lightness);
    if (seize_or_let_go(*m, turns)) return true;

    uint8_t setbacks = load_relaxed(&lightness->setbacks);
    if (atomic_fetch_add(&lightness->visitors, 1) == 0 && setbacks < MOST_SETBACKS) {
        store_relaxed(&lightness->setbacks, (uint8_t)(setbacks + 1));
    }
    bool seized = false;
    while (!seized && visit_porch(m, ctx, mutex, reason)) {
        end_streak(lightness);
        seized = seize_or_let_go(*m, turns);
    }
    atomic_fetch_sub(&lightness->visitors, 1);
    return seized;
}

void goro__porch_clear(const goro_mutex *mutex, struct list *woken) {
    struct porch *porch = lock_porch(mutex);
    uintptr_t bell = 0;
    for (struct link *link = porch->visitors.first, *next; link; link = next) {
        next = link->next;
        struct visitor *visitor = visitor_of(link);
        if (visitor->mutex != mutex) {
            bell = bell_with(bell, visitor->mutex);
        } else {
            wait_queue_withdraw(&porch->visitors, &visitor->waiter);
            if (waiter_claim(&visitor->waiter)) list_append(woken, link);
        }
    }
    set_bell(porch, bell);
    take_blame(woken);
    spin_unlock(&porch->lock);
}

void goro__porch_answer(const goro_mutex *mutex) {
    if (!bell_rings_for(mutex)) return;
    struct list woken = {0};
    struct machine *m = enter();
    goro__porch_clear(mutex, &woken);
    ready_claimed(m, &woken);
    leave(m);
}
