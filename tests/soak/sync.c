// Locks, semaphores, once and pools under contention; and a queue made of condition variables.
#include "soak.h"

enum { MOST_ACTORS = 6, STEPS = 150, WEIGHT = 5, QUEUE_SIZE = 3 };

struct shop {
    goro_mutex mutex;
    goro_rwmutex rwmutex;
    goro_semaphore semaphore;
    goro_once once;
    goro_pool pool;
    volatile size_t counter, pair[2], openings;
    size_t counted[MOST_ACTORS];
    atomic_long weight;
};

static void use_mutex(struct actor *self, struct shop *shop, goro_ctx *ctx) {
    if (!goro_mutex_trylock(&shop->mutex) && goro_mutex_lock_ctx(ctx, &shop->mutex) != 0) {
        CHECK_EQ(goro_ctx_err(ctx), -ETIMEDOUT);
        return;
    }
    size_t counter = shop->counter;
    actor_dawdle(self);
    shop->counter = counter + 1;
    shop->counted[self->index]++;
    goro_mutex_unlock(&shop->mutex);
}

static void write_pair(struct actor *self, struct shop *shop, goro_ctx *ctx) {
    if (goro_rwmutex_lock_ctx(ctx, &shop->rwmutex) != 0) return;
    CHECK_EQ(shop->pair[0]++, shop->pair[1]);
    actor_dawdle(self);
    CHECK_EQ(shop->pair[0], ++shop->pair[1]);
    goro_rwmutex_unlock(&shop->rwmutex);
}

static void read_pair(struct actor *self, struct shop *shop, goro_ctx *ctx) {
    if (goro_rwmutex_rlock_ctx(ctx, &shop->rwmutex) != 0) return;
    size_t first = shop->pair[1];
    actor_dawdle(self);
    CHECK_EQ(shop->pair[0], first);
    goro_rwmutex_runlock(&shop->rwmutex);
}

static void use_semaphore(struct actor *self, struct shop *shop, goro_ctx *ctx) {
    long weight = 1 + (long)actor_random(self, WEIGHT);
    if (goro_semaphore_acquire(ctx, &shop->semaphore, weight) != 0) return;
    CHECK(atomic_fetch_add(&shop->weight, weight) + weight <= WEIGHT);
    actor_dawdle(self);
    atomic_fetch_sub(&shop->weight, weight);
    goro_semaphore_release(&shop->semaphore, weight);
}

static void use_pool(struct actor *self, struct shop *shop, goro_ctx *ctx) {
    (void)ctx;
    volatile size_t *item = goro_pool_get(&shop->pool);
    CHECK(item);
    *item = self->index;
    actor_dawdle(self);
    CHECK_EQ(*item, self->index);
    goro_pool_put(&shop->pool, (void *)item);
}

static void *make_item(void *arg) {
    (void)arg;
    return malloc(sizeof(size_t));
}

static void open_shop(void *shared) {
    goro_sleep(10 * GORO_US);
    ((struct shop *)shared)->openings++;
}

static void visit_shop(struct actor *self) {
    static void (*const uses[])(struct actor *, struct shop *, goro_ctx *) = {
        use_mutex, use_mutex, write_pair, read_pair, read_pair, use_semaphore, use_pool};
    struct shop *shop = self->shared;
    for (int step = 0; step < STEPS; step++) {
        goro_once_do(&shop->once, open_shop, shop);
        CHECK_EQ(shop->openings, 1);
        goro_ctx *ctx = actor_random(self, 4) ? NULL : goro_with_timeout(NULL, actor_moment(self));
        uses[actor_random(self, LENGTH(uses))](self, shop, ctx);
        goro_release(ctx);
    }
}

static void run_shop(void) {
    struct shop shop = {.semaphore.size = WEIGHT, .pool = {.make = make_item, .destroy = free}};
    run_actors(2 + test_random_below(MOST_ACTORS - 1), visit_shop, &shop);
    size_t counted = 0;
    for (size_t i = 0; i < MOST_ACTORS; i++) {
        counted += shop.counted[i];
    }
    CHECK_EQ(shop.counter, counted);
    CHECK(goro_mutex_trylock(&shop.mutex) && goro_rwmutex_trylock(&shop.rwmutex));
    CHECK(goro_semaphore_tryacquire(&shop.semaphore, WEIGHT));
    goro_pool_drain(&shop.pool);
}

const struct scenario locks = {"locks", run_shop};

struct queue {
    goro_mutex mutex;
    goro_cond has_room, has_value;
    size_t values[QUEUE_SIZE], count;
    struct ledger ledger;
};

// Actors of even index put values in, and those of odd index take as many out.
static void use_queue(struct actor *self) {
    struct queue *queue = self->shared;
    bool takes = self->index % 2;
    for (size_t step = 0; step < STEPS; step++) {
        goro_mutex_lock(&queue->mutex);
        while (queue->count == (takes ? 0 : QUEUE_SIZE)) {
            goro_cond_wait(takes ? &queue->has_value : &queue->has_room, &queue->mutex);
        }
        if (takes) {
            ledger_enter(&queue->ledger, self, queue->values[--queue->count]);
        } else {
            queue->values[queue->count++] = self->index / 2 * STEPS + step;
        }
        goro_mutex_unlock(&queue->mutex);
        goro_cond_signal(takes ? &queue->has_room : &queue->has_value);
        actor_dawdle(self);
    }
}

static void run_queue(void) {
    size_t pairs = 1 + test_random_below(MOST_ACTORS / 2);
    struct queue queue = {.ledger = ledger_new(pairs * STEPS)};
    run_actors(2 * pairs, use_queue, &queue);
    CHECK_EQ(ledger_close(&queue.ledger), pairs * STEPS);
}

const struct scenario queues = {"queues", run_queue};
