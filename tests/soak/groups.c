// Groups whose tasks succeed, fail or panic; and panics that unwind through waits and threads.
#include "soak.h"

enum { ACTORS = 3, TASKS = 24, FAILURE = 42, DEPTH = 5 };
enum ending { SUCCEEDS, FAILS, PANICS, ENDINGS };

struct batch {
    enum ending ending;
    size_t culprit, limit;
    atomic_size_t running, sum;
};

static int do_task(struct batch *batch, size_t index) {
    CHECK(atomic_fetch_add(&batch->running, 1) < batch->limit);
    goro_sleep((goro_duration)index * GORO_US);
    atomic_fetch_add(&batch->sum, index);
    atomic_fetch_sub(&batch->running, 1);
    if (index != batch->culprit || batch->ending == SUCCEEDS) return 0;
    if (batch->ending == PANICS) goro_panic("a task gives up");
    return FAILURE;
}
GORO_TASK(do_task, struct batch *, size_t);

static void run_batch(struct batch *batch) {
    goro_group *group = goro_group_new(NULL, batch->limit);
    goro_defer(goro_group_end(group));
    for (size_t i = 0; i < TASKS; i++) {
        goro_group_go(group, do_task(batch, i));
    }
    CHECK_EQ(goro_group_wait(group), batch->ending == FAILS ? FAILURE : 0);
}
GORO_FUNC(run_batch, struct batch *);

static int add_index(goro_ctx *ctx, int64_t index, void *sum) {
    atomic_fetch_add((atomic_long *)sum, index);
    return goro_ctx_err(ctx);
}

static int look_up(void *arg, void *result) {
    goro_sleep(20 * GORO_US);
    *(char *)result = *(char *)arg;
    return 0;
}

static void send_range(size_t first, send_chan(size_t) out) {
    for (size_t value = first; value < first + TASKS; value++) {
        goro_send(out, value);
    }
    goro_close(out);
}
GORO_FUNC(send_range, size_t, send_chan(size_t));

static void use_merge(void) {
    chan(size_t) inputs[] = {goro_make(size_t, 0), goro_make(size_t, 3)};
    recv_chan(size_t) merged = goro_merge(NULL, inputs, 2);
    goro_defer_release(merged);
    for (size_t i = 0; i < 2; i++) {
        go(send_range(i * TASKS, inputs[i]));
        goro_release(inputs[i]);
    }
    size_t counts[2] = {0};
    goro_range(value, merged) {
        CHECK_EQ(value % TASKS, counts[value >= TASKS]++);
    }
    CHECK(counts[0] == TASKS && counts[1] == TASKS);
}

static void use_groups(struct actor *self) {
    struct batch batch = {.ending = (enum ending)actor_random(self, ENDINGS),
                          .culprit = actor_random(self, TASKS),
                          .limit = 1 + actor_random(self, TASKS)};
    CHECK_STR(goro_try(run_batch(&batch)), batch.ending == PANICS ? "a task gives up" : NULL);
    CHECK_EQ(batch.sum, TASKS * (TASKS - 1) / 2);

    atomic_long sum = 0;
    CHECK_EQ(goro_parallel_for(NULL, 0, 1000, actor_random(self, 5), add_index, &sum), 0);
    CHECK_EQ(sum, 1000 * 999 / 2);

    char key[] = {(char)('a' + actor_random(self, 2)), '\0'}, found = 0;
    CHECK_EQ(goro_flight_do(NULL, self->shared, key, look_up, key, &found), 0);
    CHECK_EQ(found, key[0]);
    use_merge();
}

static void run_groups(void) {
    run_actors(ACTORS, use_groups, &(goro_flight){.result_size = 1});
}

const struct scenario groups = {"groups", run_groups};

static const goro_local unwound = {.destroy = free};

static void note_unwinding(struct actor *self, int depth) {
    actor_dawdle(self);
    int *count = goro_local_get(&unwound);
    CHECK_EQ(depth, (*count)++);
}
GORO_FUNC(note_unwinding, struct actor *, int);

static void raise_panic(void *text) {
    goro_panic(text);
}

static void fall(struct actor *self, int depth, char *text) {
    goro_defer(note_unwinding(self, depth));
    actor_dawdle(self);
    if (depth > 0) {
        fall(self, depth - 1, text);
    } else if (actor_random(self, 16) == 0) {
        goro_on_thread_stack(raise_panic, text);
    } else {
        raise_panic(text);
    }
}
GORO_FUNC(fall, struct actor *, int, char *);

static void end_locked(send_chan(goro_unit) done) {
    goro_lock_thread();
    notify(done);
}
GORO_FUNC(end_locked, send_chan(goro_unit));

static void panic_and_recover(struct actor *self) {
    int *count = malloc(sizeof *count);
    CHECK(count && goro_local_set(&unwound, count) == 0);
    for (int i = 0; i < 8; i++) {
        char text[] = {(char)('a' + actor_random(self, 26)), '\0'};
        *count = 0;
        CHECK_STR(goro_try(fall(self, DEPTH, text)), text);
        CHECK_EQ(*count, DEPTH + 1);
    }
    if (actor_random(self, 8) != 0) return;
    chan(goro_unit) done = goro_make(goro_unit, 0);
    goro_defer_release(done);
    go(end_locked(done));
    await_notices(done, 1);
}

static void run_panics(void) {
    run_actors(ACTORS, panic_and_recover, NULL);
}

const struct scenario panics = {"panics", run_panics};
