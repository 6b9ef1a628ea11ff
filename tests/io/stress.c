// Each worker draws from a seed of its own. Set IO_STRESS_ROUNDS for a longer run.
#include "support.h"

#include <stdatomic.h>

static int rounds(void) {
    const char *text = getenv("IO_STRESS_ROUNDS");
    return text ? (int)strtol(text, NULL, 10) : 1;
}

static size_t draw(uint64_t *seed, size_t limit) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*seed >> 33) % limit;
}

// Mostly none, so that a lost event hangs the test and no timeout covers it up.
static goro_ctx *random_context(uint64_t *seed) {
    if (draw(seed, 3)) return NULL;
    return goro_with_timeout(NULL, (goro_duration)draw(seed, 60 * GORO_US));
}

static size_t random_size(uint64_t *seed, size_t left) {
    size_t size = 1 + draw(seed, draw(seed, 8) ? 300 : 60000);
    return size < left ? size : left;
}

static void produce(goro_fd fd, size_t total, uint64_t seed, goro_wg *wg) {
    for (size_t done = 0, written; done < total; done += written) {
        goro_ctx *ctx = random_context(&seed);
        int error =
            goro_write(ctx, fd, patterned + done, random_size(&seed, total - done), &written);
        CHECK(error == 0 || (ctx && error == -ETIMEDOUT));
        goro_ctx_end(ctx);
        if (!draw(&seed, 4)) goro_sleep((goro_duration)draw(&seed, 40 * GORO_US));
    }
    CHECK_EQ(goro_fd_close(fd), 0);
    goro_wg_done(wg);
}
GORO_FUNC(produce, goro_fd, size_t, uint64_t, goro_wg *);

static void consume(goro_fd fd, size_t total, uint64_t seed, goro_wg *wg) {
    char buffer[60000];
    size_t done = 0;
    for (ssize_t size = -1; size;) {
        goro_ctx *ctx = random_context(&seed);
        if (!draw(&seed, 8)) goro_fd_wait(ctx, fd, GORO_READABLE);
        size = goro_read(ctx, fd, buffer, random_size(&seed, sizeof buffer));
        CHECK(size >= 0 || (ctx && size == -ETIMEDOUT));
        goro_ctx_end(ctx);
        if (size < 0) continue;
        CHECK(!memcmp(buffer, patterned + done, (size_t)size));
        done += (size_t)size;
    }
    CHECK_EQ(done, total);
    CHECK_EQ(goro_fd_close(fd), 0);
    goro_wg_done(wg);
}
GORO_FUNC(consume, goro_fd, size_t, uint64_t, goro_wg *);

TEST(streams_arrive_whole_through_timeouts_at_both_ends) {
    struct server server = listen_on("tcp", "127.0.0.1:0");
    size_t before = lasting_descriptors(getpid());
    for (int round = 0; round < 4 * rounds(); round++) {
        goro_wg wg = {0};
        for (int i = 0; i < 12; i++) {
            struct pair pair = i % 4 == 0   ? pipe_pair()
                               : i % 4 == 1 ? unix_pair(SOCK_STREAM)
                                            : connect_to(&server, "tcp");
            size_t total = test_random_below(i % 3 ? 3000 : TOO_MUCH);
            goro_wg_add(&wg, 2);
            go(produce(pair.far, total, test_random(), &wg));
            go(consume(pair.near, total, test_random(), &wg));
        }
        goro_wg_wait(&wg);
    }
    CHECK_EQ(lasting_descriptors(getpid()), before);
}

enum { SLOTS = 4, WORKERS = 8, STEPS = 500 };

// Each slot holds the latest of a series of socket pairs, which soon reuse each other's numbers.
// Every message names the handle that it is meant for.
static struct {
    goro_mutex lock;
    struct pair pair;
} slots[SLOTS];

static struct pair swap_pair(size_t slot, const struct pair *replacement) {
    goro_mutex_lock(&slots[slot].lock);
    struct pair pair = slots[slot].pair;
    if (replacement) slots[slot].pair = *replacement;
    goro_mutex_unlock(&slots[slot].lock);
    return pair;
}

static atomic_int delivered;

static void read_own_messages(goro_fd fd, uint64_t seed, goro_wg *wg) {
    for (ssize_t size = 1; size > 0 || size == -ETIMEDOUT;) {
        uint64_t id;
        goro_ctx *ctx = random_context(&seed);
        size = goro_read(ctx, fd, &id, sizeof id);
        goro_ctx_end(ctx);
        if (size <= 0) continue;
        CHECK_EQ(id, fd.id);
        delivered++;
    }
    goro_wg_done(wg);
}
GORO_FUNC(read_own_messages, goro_fd, uint64_t, goro_wg *);

static void meddle(uint64_t seed, goro_wg *readers, goro_wg *workers) {
    for (int step = 0; step < STEPS * rounds(); step++) {
        size_t slot = draw(&seed, SLOTS);
        struct pair pair = swap_pair(slot, NULL);
        if (!draw(&seed, 3)) goro_yield();
        if (draw(&seed, 8)) {
            int error = goro_write(NULL, pair.far, &pair.near.id, sizeof pair.near.id, NULL);
            CHECK(!error || error == -EBADF || error == -EPIPE || error == -ECONNRESET);
            goro_release(goro_fd_ready(pair.near, GORO_READABLE));
            continue;
        }
        struct pair next = unix_pair(SOCK_SEQPACKET);
        goro_wg_add(readers, 2);
        go(read_own_messages(next.near, draw(&seed, UINT32_MAX), readers));
        go(read_own_messages(next.near, draw(&seed, UINT32_MAX), readers));
        goro_fd_close(pair.near); // another worker may be doing the same
        pair = swap_pair(slot, &next);
        goro_fd_close(pair.near);
        goro_fd_close(pair.far);
    }
    goro_wg_done(workers);
}
GORO_FUNC(meddle, uint64_t, goro_wg *, goro_wg *);

TEST(calls_that_race_with_close_never_reach_another_descriptor) {
    close_pair(pipe_pair());
    size_t before = lasting_descriptors(getpid());
    goro_wg readers = {0}, workers = {0};
    goro_wg_add(&workers, WORKERS);
    for (int i = 0; i < WORKERS; i++) {
        go(meddle(test_random(), &readers, &workers));
    }
    goro_wg_wait(&workers);
    for (size_t slot = 0; slot < SLOTS; slot++) {
        close_pair(slots[slot].pair);
    }
    goro_wg_wait(&readers);
    CHECK(delivered > 0);
    CHECK_EQ(lasting_descriptors(getpid()), before);
}
