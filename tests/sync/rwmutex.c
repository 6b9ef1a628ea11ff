#include "support.h"

#include "sync/reader_table.h"

#include <string.h>

enum mode { MODE_AS_IT_IS, MODE_GUARDED, MODE_LANES, MODES };

// Brings a lock that no writer holds into one of its ways to count readers.
static void prepare(goro_rwmutex *lock, enum mode mode) {
    for (int i = 0; mode == MODE_GUARDED && i < MANY_USES; i++) {
        goro_rwmutex_rlock(lock);
        goro_rwmutex_runlock(lock);
    }
    if (mode == MODE_LANES) {
        struct lock_word *word = rwmutex_word(rwmutex_of(lock));
        struct machine *m = enter();
        word_seize(m, word);
        if (!(word_read(word) & WORD_LOCKED)) {
            word_change(word, 0, RWMUTEX_CREDIT);
            goro__open_lane(rwmutex_of(lock), lane_of(m, READER_LANES));
        }
        leave_guard(m, &word->guard);
    }
}

TEST_ONCE(rwmutex_admits_many_readers_or_one_writer) {
    goro_rwmutex lock = {0};
    for (enum mode mode = 0; mode < MODES; mode++) {
        prepare(&lock, mode);
        CHECK(goro_rwmutex_tryrlock(&lock));
        CHECK(goro_rwmutex_tryrlock(&lock));
        goro_rwmutex_runlock(&lock);
        CHECK(!goro_rwmutex_trylock(&lock));
        goro_rwmutex_runlock(&lock);
        CHECK(goro_rwmutex_trylock(&lock));
        CHECK(!goro_rwmutex_trylock(&lock));
        CHECK(!goro_rwmutex_tryrlock(&lock));
        goro_rwmutex_unlock(&lock);
    }
}

TEST_ONCE(rwmutex_misuse_panics_and_does_no_harm) {
    goro_rwmutex lock = {0};
    for (enum mode mode = 0; mode < MODES; mode++) {
        prepare(&lock, mode);
        CHECK_PANICS(goro_rwmutex_runlock(&lock), "sync: RUnlock of unlocked RWMutex");
        CHECK_PANICS(goro_rwmutex_unlock(&lock), "sync: Unlock of unlocked RWMutex");
        goro_rwmutex_rlock(&lock);
        CHECK_PANICS(goro_rwmutex_unlock(&lock), "sync: Unlock of unlocked RWMutex");
        goro_rwmutex_runlock(&lock);
        goro_rwmutex_lock(&lock);
        CHECK_PANICS(goro_rwmutex_runlock(&lock), "sync: RUnlock of unlocked RWMutex");
        goro_rwmutex_unlock(&lock);
    }
}

static void *read_until_lanes_open(void *lock) {
    while (!rwmutex_of(lock)->open_lanes) {
        goro_rwmutex_rlock(lock);
        goro_rwmutex_runlock(lock);
    }
    return NULL;
}

TEST_PLAIN_ONCE(rwmutex_is_no_longer_written_by_readers_that_have_collided) {
    goro_rwmutex lock = {0};
    pthread_t rival;
    CHECK_EQ(pthread_create(&rival, NULL, read_until_lanes_open, &lock), 0);
    read_until_lanes_open(&lock);
    CHECK_EQ(pthread_join(rival, NULL), 0);
    goro_rwmutex_rlock(&lock);
    goro_rwmutex before = lock;
    goro_rwmutex_rlock(&lock);
    CHECK_EQ(memcmp(&before, &lock, sizeof lock), 0);
}

TEST_PLAIN_ONCE(rwmutex_counts_more_readers_than_a_slot_can) {
    goro_rwmutex lock = {0};
    prepare(&lock, MODE_LANES);
    for (int i = 0; i < SLOT_COUNT_MAX + 10; i++) {
        goro_rwmutex_rlock(&lock);
    }
    for (int i = 0; i < SLOT_COUNT_MAX + 9; i++) {
        goro_rwmutex_runlock(&lock);
    }
    CHECK(!goro_rwmutex_trylock(&lock));
    goro_rwmutex_runlock(&lock);
    CHECK(goro_rwmutex_trylock(&lock));
}

static void take_turn(goro_ctx *ctx, goro_rwmutex *lock, send_chan(int) turns, char role) {
    int error = role == 'w' ? goro_rwmutex_lock_ctx(ctx, lock) : goro_rwmutex_rlock_ctx(ctx, lock);
    goro_send(turns, error ? error : role);
    if (!error) (role == 'w' ? goro_rwmutex_unlock : goro_rwmutex_runlock)(lock);
}
GORO_FUNC(take_turn, goro_ctx *, goro_rwmutex *, send_chan(int), char);

TEST(rwmutex_alternates_between_waiting_writers_and_readers) {
    goro_rwmutex lock = {0};
    goro_wg group = {0};
    chan(int) turns = goro_make(int, 4);
    goro_defer_release(turns);
    prepare(&lock, MODE_LANES);
    goro_rwmutex_rlock(&lock);
    goro_wg_go(&group, take_turn(NULL, &lock, turns, 'w'));
    goro_wg_go(&group, take_turn(NULL, &lock, turns, 'w'));
    await_parked("sync.RWMutex.Lock", 2);
    CHECK(!goro_rwmutex_tryrlock(&lock));
    goro_wg_go(&group, take_turn(NULL, &lock, turns, 'r'));
    goro_wg_go(&group, take_turn(NULL, &lock, turns, 'r'));
    await_parked("sync.RWMutex.RLock", 2);
    goro_rwmutex_runlock(&lock);
    for (const char *role = "wrrw"; *role; role++) {
        CHECK_EQ(goro_recv(turns), *role);
    }
    goro_wg_wait(&group);
}

TEST(rwmutex_writer_that_gives_up_lets_readers_in) {
    goro_rwmutex lock = {0};
    goro_wg group = {0};
    chan(int) turns = goro_make(int, 2);
    goro_defer_release(turns);
    goro_ctx *ctx = goro_with_cancel(NULL);
    defer(goro_ctx_end(ctx));
    goro_rwmutex_rlock(&lock);
    goro_wg_go(&group, take_turn(ctx, &lock, turns, 'w'));
    await_parked("sync.RWMutex.Lock", 1);
    goro_wg_go(&group, take_turn(NULL, &lock, turns, 'r'));
    await_parked("sync.RWMutex.RLock", 1);
    goro_ctx_cancel(ctx);
    goro_wg_wait(&group);
    CHECK_EQ(goro_recv(turns) + goro_recv(turns), 'r' - ECANCELED);
    goro_rwmutex_runlock(&lock);
    CHECK(goro_rwmutex_trylock(&lock));
}

TEST_PLAIN(rwmutex_reader_that_gives_up_is_not_counted) {
    goro_rwmutex lock = {0};
    goro_rwmutex_lock(&lock);
    goro_ctx *ctx = goro_with_timeout(NULL, GORO_MS);
    defer(goro_ctx_end(ctx));
    CHECK_EQ(goro_rwmutex_rlock_ctx(ctx, &lock), -ETIMEDOUT);
    goro_rwmutex_unlock(&lock);
    CHECK_EQ(goro_rwmutex_rlock_ctx(ctx, &lock), -ETIMEDOUT);
    CHECK_EQ(goro_rwmutex_lock_ctx(ctx, &lock), -ETIMEDOUT);
    CHECK(goro_rwmutex_trylock(&lock));
}

TEST_PLAIN(rwmutex_read_lock_may_end_on_another_thread) {
    goro_rwmutex lock = {0};
    goro_wg group = {0};
    prepare(&lock, MODE_LANES);
    goro_rwmutex_rlock(&lock);
    goro_wg_go(&group, goro_rwmutex_runlock(&lock));
    goro_wg_wait(&group);
    CHECK(goro_rwmutex_trylock(&lock));
}

// There are more of them than a lane has slots.
TEST_ONCE(rwmutexes_that_share_a_slot_keep_their_own_readers) {
    enum { LOCKS = 2 << LANE_SLOTS_LOG };
    goro_rwmutex locks[LOCKS] = {0};
    for (int i = 0; i < LOCKS; i++) {
        prepare(&locks[i], MODE_LANES);
        if (i % 2) goro_rwmutex_rlock(&locks[i]);
    }
    for (int i = 0; i < LOCKS; i++) {
        goro_rwmutex_rlock(&locks[i]);
        goro_rwmutex_runlock(&locks[i]);
        CHECK_EQ(goro_rwmutex_trylock(&locks[i]), i % 2 == 0);
    }
}

TEST_ONCE(rwmutex_inherits_no_reader_from_one_that_was_at_its_address) {
    goro_rwmutex lock = {0};
    prepare(&lock, MODE_LANES);
    goro_rwmutex_rlock(&lock);
    lock = (goro_rwmutex){0};
    prepare(&lock, MODE_LANES);
    CHECK(goro_rwmutex_trylock(&lock));
}

struct pair {
    goro_rwmutex lock;
    volatile size_t left, right; // guarded by lock, and equal
    unsigned one_write_in;
    atomic_size_t writes;
};

static void read_or_write(void *shared, uint64_t *random) {
    struct pair *pair = shared;
    goro_rwmutex *lock = &pair->lock;
    goro_ctx *ctx = impatient_context(random);
    defer(goro_ctx_end(ctx));
    bool tries = draw(random, 8) == 0;
    if (draw(random, pair->one_write_in) == 0) {
        if (tries ? !goro_rwmutex_trylock(lock) : goro_rwmutex_lock_ctx(ctx, lock) != 0) return;
        pair->left++;
        dawdle(random);
        pair->right++;
        goro_rwmutex_unlock(lock);
        pair->writes++;
    } else {
        if (draw(random, 100) == 0) prepare(lock, MODE_LANES);
        if (tries ? !goro_rwmutex_tryrlock(lock) : goro_rwmutex_rlock_ctx(ctx, lock) != 0) return;
        size_t left = pair->left;
        dawdle(random);
        CHECK_EQ(pair->right, left);
        CHECK_EQ(pair->left, left);
        goro_rwmutex_runlock(lock);
    }
}

TEST(rwmutex_excludes_under_stress) {
    struct pair pair = {.one_write_in = 3};
    stress(6, 2, read_or_write, &pair);
    pair.one_write_in = 200;
    stress(6, 2, read_or_write, &pair);
    stress(8, 0, read_or_write, &pair);
    CHECK(pair.left > 0);
    CHECK_EQ(pair.left, pair.writes);
    CHECK(goro_rwmutex_trylock(&pair.lock));
}

static void start_reading(void *lock) {
    prepare(lock, (enum mode)test_random_below(MODES));
    goro_rwmutex_rlock(lock);
}

static void stop_reading(void *lock) {
    goro_rwmutex_runlock(lock);
}

static void start_writing(void *lock) {
    goro_rwmutex_lock(lock);
}

static void stop_writing(void *lock) {
    goro_rwmutex_unlock(lock);
}

TEST(rwmutex_may_be_freed_by_its_next_holder) {
    check_free_at_once(start_reading, stop_reading, start_writing);
    check_free_at_once(start_writing, stop_writing, start_reading);
}

// Through an open lane, the next holder would not wait for the unlock to let go of the guard.
TEST_ONCE(rwmutex_leaves_reopening_its_lanes_to_the_next_reader) {
    goro_rwmutex lock = {0};
    prepare(&lock, MODE_LANES);
    goro_rwmutex_lock(&lock);
    goro_rwmutex_unlock(&lock);
    CHECK_EQ(rwmutex_of(&lock)->open_lanes, 0);
    goro_rwmutex_rlock(&lock);
    CHECK(rwmutex_of(&lock)->open_lanes != 0);
    goro_rwmutex_runlock(&lock);
}
