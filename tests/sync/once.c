#include "support.h"

GORO_FUNC(goro_once_do, goro_once *, void (*)(void *), void *);

static void count(void *calls) {
    ++*(int *)calls;
}

TEST_PLAIN_ONCE(once_makes_only_the_first_call) {
    goro_once once = {0};
    int first = 0, later = 0;
    goro_once_do(&once, count, &first);
    goro_once_do(&once, count, &later);
    goro_once_run(&once, count, &later);
    CHECK_EQ(first, 1);
    CHECK_EQ(later, 0);
}

struct setup {
    goro_once once;
    chan(bool) should_panic;
    int calls;
};

static void set_up_when_told(void *arg) {
    struct setup *setup = arg;
    bool should_panic = goro_recv(setup->should_panic);
    setup->calls++;
    if (should_panic) goro_panic("set-up failed");
}

static void use_setup(struct setup *setup, atomic_int *panics) {
    if (goro_try(goro_once_do(&setup->once, set_up_when_told, setup))) ++*panics;
    CHECK_EQ(setup->calls, 1);
}
GORO_FUNC(use_setup, struct setup *, atomic_int *);

TEST(once_holds_others_until_its_function_returns_or_panics) {
    for (int should_panic = 0; should_panic <= 1; should_panic++) {
        struct setup setup = {.should_panic = goro_make(bool, 0)};
        goro_defer_release(setup.should_panic);
        goro_wg group = {0};
        atomic_int panics = 0;
        for (int i = 0; i < 5; i++) {
            goro_wg_go(&group, use_setup(&setup, &panics));
        }
        await_parked("sync.Once.Do", 4);
        goro_send(setup.should_panic, should_panic);
        goro_wg_wait(&group);
        use_setup(&setup, &panics);
        CHECK_EQ(panics, should_panic);
    }
}

struct cell {
    goro_once once;
    int calls;
};

struct row {
    goro_rwmutex renewal;
    struct cell cells[16];
};

static void count_slowly(void *arg) {
    struct cell *cell = arg;
    int calls = cell->calls;
    goro_yield();
    cell->calls = calls + 1;
}

static void use_or_renew_cells(void *shared, uint64_t *random) {
    struct row *row = shared;
    if (draw(random, 16) == 0) {
        goro_rwmutex_lock(&row->renewal);
        defer(goro_rwmutex_unlock(&row->renewal));
        for (int i = 0; i < 16; i++) {
            row->cells[i] = (struct cell){0};
        }
        return;
    }
    goro_rwmutex_rlock(&row->renewal);
    defer(goro_rwmutex_runlock(&row->renewal));
    for (struct cell *cell = row->cells; cell < row->cells + 16; cell++) {
        goro_once_do(&cell->once, count_slowly, cell);
        CHECK_EQ(cell->calls, 1);
    }
}

TEST(once_runs_once_under_stress) {
    stress(6, 2, use_or_renew_cells, &(struct row){0});
}
