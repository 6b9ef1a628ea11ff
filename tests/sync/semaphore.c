#include "support.h"

GORO_FUNC(goro_semaphore_acquire, goro_ctx *, goro_semaphore *, int64_t);
GORO_FUNC(goro_semaphore_tryacquire, goro_semaphore *, int64_t);

TEST_PLAIN_ONCE(semaphore_tryacquire_agrees_with_a_sum) {
    goro_semaphore semaphore = {.size = 10};
    int64_t held = 0;
    for (int i = 0; i < 2000; i++) {
        int64_t weight = (int64_t)test_random_below(12);
        if (test_random_below(2) && weight <= held) {
            goro_semaphore_release(&semaphore, weight);
            held -= weight;
        } else {
            bool fits = held + weight <= 10;
            CHECK_EQ(goro_semaphore_tryacquire(&semaphore, weight), fits);
            if (fits) held += weight;
        }
    }
}

TEST_ONCE(semaphore_misuse_panics_and_does_no_harm) {
    goro_semaphore semaphore = {.size = INT64_MAX};
    CHECK(goro_semaphore_tryacquire(&semaphore, 1));
    CHECK_PANICS(goro_semaphore_release(&semaphore, 2), "semaphore: released more than held");
    CHECK_PANICS(goro_semaphore_release(&semaphore, -1), "semaphore: negative weight");
    CHECK_PANICS(goro_semaphore_acquire(NULL, &semaphore, -1), "semaphore: negative weight");
    CHECK_PANICS(goro_semaphore_tryacquire(&semaphore, -1), "semaphore: negative weight");
    CHECK(!goro_semaphore_tryacquire(&semaphore, INT64_MAX));
    CHECK(goro_semaphore_tryacquire(&semaphore, INT64_MAX - 1));
    CHECK(!goro_semaphore_tryacquire(&semaphore, 1));
    goro_semaphore_release(&semaphore, INT64_MAX);
    CHECK_PANICS(goro_semaphore_release(&semaphore, 1), "semaphore: released more than held");
}

static void request(goro_ctx *ctx, goro_semaphore *semaphore, send_chan(int) grants, int weight) {
    int error = goro_semaphore_acquire(ctx, semaphore, weight);
    goro_send(grants, error ? error : weight);
}
GORO_FUNC(request, goro_ctx *, goro_semaphore *, send_chan(int), int);

TEST(semaphore_large_request_holds_up_small_ones_until_served_or_cancelled) {
    goro_semaphore semaphore = {.size = 5};
    chan(int) grants = goro_make(int, 0);
    goro_defer_release(grants);
    goro_ctx *ctx = goro_with_cancel(NULL);
    defer(goro_ctx_end(ctx));
    CHECK_EQ(goro_semaphore_acquire(NULL, &semaphore, 4), 0);
    int weights[] = {3, 5, 1};
    for (size_t i = 0; i < 3; i++) {
        go(request(weights[i] == 5 ? ctx : NULL, &semaphore, grants, weights[i]));
        await_parked("semacquire", i + 1);
    }
    CHECK(!goro_semaphore_tryacquire(&semaphore, 1));
    goro_semaphore_release(&semaphore, 4);
    CHECK_EQ(goro_recv(grants), 3);
    await_parked("semacquire", 2);
    goro_ctx_cancel(ctx);
    CHECK_EQ(goro_recv(grants) + goro_recv(grants), 1 - ECANCELED);
    CHECK(goro_semaphore_tryacquire(&semaphore, 1));
    CHECK(!goro_semaphore_tryacquire(&semaphore, 1));
}

TEST_ONCE(semaphore_request_above_the_size_holds_up_nobody) {
    goro_semaphore semaphore = {.size = 2};
    chan(int) grants = goro_make(int, 0);
    goro_defer_release(grants);
    goro_ctx *ctx = goro_with_cancel(NULL);
    defer(goro_ctx_end(ctx));
    go(request(ctx, &semaphore, grants, 3));
    await_parked("semacquire", 1);
    CHECK(goro_semaphore_tryacquire(&semaphore, 1));
    goro_ctx_cancel(ctx);
    CHECK_EQ(goro_recv(grants), -ECANCELED);
    CHECK_EQ(goro_semaphore_acquire(ctx, &semaphore, 1), -ECANCELED);
    CHECK(goro_semaphore_tryacquire(&semaphore, 1));
}

struct resource {
    goro_semaphore semaphore;
    atomic_long in_use;
};

static void use_some(void *shared, uint64_t *random) {
    struct resource *resource = shared;
    goro_ctx *ctx = impatient_context(random);
    defer(goro_ctx_end(ctx));
    long weight = draw(random, 8);
    if (draw(random, 8) ? goro_semaphore_acquire(ctx, &resource->semaphore, weight) != 0
                        : !goro_semaphore_tryacquire(&resource->semaphore, weight)) {
        return;
    }
    CHECK(atomic_fetch_add(&resource->in_use, weight) + weight <= 7);
    dawdle(random);
    resource->in_use -= weight;
    goro_semaphore_release(&resource->semaphore, weight);
}

TEST(semaphore_keeps_its_bound_and_loses_no_weight_under_stress) {
    struct resource resource = {.semaphore.size = 7};
    stress(6, 2, use_some, &resource);
    CHECK(goro_semaphore_tryacquire(&resource.semaphore, 7));
}

static void acquire_one(void *semaphore) {
    CHECK_EQ(goro_semaphore_acquire(NULL, semaphore, 1), 0);
}

static void exhaust(void *semaphore) {
    ((goro_semaphore *)semaphore)->size = 1;
    acquire_one(semaphore);
}

static void release_one(void *semaphore) {
    goro_semaphore_release(semaphore, 1);
}

TEST(semaphore_may_be_freed_by_its_next_holder) {
    check_free_at_once(exhaust, release_one, acquire_one);
}
