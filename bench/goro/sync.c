// The rest of sync, and the mutex in other shapes. Each workload shares `n` among its workers.
#include "harness.h"

#include <stdatomic.h>
#include <stdlib.h>

// Times task(arg) in each of the workers, with *each set to one's share. Returns the sum of shares.
static size_t time_workers(void (*task)(void *), void *arg, size_t *each) {
    size_t goroutines = parameter("goroutines");
    *each = share(parameter("n"), goroutines);
    goro_wg group = {0};
    start();
    for (size_t i = 0; i < goroutines; i++) {
        launch(&group, parameter("plain"), task, arg);
    }
    goro_wg_wait(&group);
    finish(*each * goroutines);
    return *each * goroutines;
}

enum { STRIPES = 1024 };

struct striped {
    size_t each, mask;
    atomic_size_t seeds;
    struct {
        goro_mutex lock;
        size_t count;
    } stripes[STRIPES];
};

static void count_in_stripes(void *arg) {
    struct striped *striped = arg;
    uint64_t random = striped->seeds++;
    for (size_t i = 0, each = striped->each, mask = striped->mask; i < each; i++) {
        random = work(random, 2);
        __auto_type stripe = &striped->stripes[random >> 40 & mask];
        goro_mutex_lock(&stripe->lock);
        stripe->count++;
        goro_mutex_unlock(&stripe->lock);
    }
}

WORKLOAD(stripes, "n=6000000 goroutines=8 plain=0 stripes=1024") {
    static struct striped striped;
    striped.mask = (parameter("stripes") - 1) % STRIPES;
    size_t total = time_workers(count_in_stripes, &striped, &striped.each), counted = 0;
    for (size_t i = 0; i < STRIPES; i++) {
        counted += striped.stripes[i].count;
    }
    expect(counted, total);
}
ROW(mutex_stripes, stripes, "1,024 mutexes at random, 8 goroutines");
ROW(mutex_threads, stripes, "mutex, 2 plain threads",
    .settings = "n=2000000 goroutines=2 plain=1 stripes=1");

struct table {
    size_t each, period;
    goro_rwmutex lock;
    size_t version, copy; // guarded by lock, and equal
};

static void read_and_write(void *arg) {
    struct table *table = arg;
    size_t torn = 0;
    for (size_t i = 0, each = table->each, period = table->period, left = period; i < each; i++) {
        if (--left == 0) {
            left = period;
            goro_rwmutex_lock(&table->lock);
            table->copy = ++table->version;
            goro_rwmutex_unlock(&table->lock);
        } else {
            goro_rwmutex_rlock(&table->lock);
            torn += table->version != table->copy;
            goro_rwmutex_runlock(&table->lock);
        }
    }
    expect(torn, 0);
}

WORKLOAD(rwmutex, "n=10000000 goroutines=8 plain=0 period=1000") {
    struct table table = {.period = parameter("period")};
    if (table.period == 0) fail("the period must be positive");
    time_workers(read_and_write, &table, &table.each);
    expect(table.version, table.each / table.period * parameter("goroutines"));
}
ROW(rwmutex, rwmutex, "rwmutex, 1 write in 1,000", .goal = "2x",
    .vary = "goroutines=1,1000 plain=1");
ROW(rwmutex_reads, rwmutex, "rwmutex, reads only", .settings = "period=1000000000");
ROW(rwmutex_tenth, rwmutex, "rwmutex, 1 write in 10", .settings = "n=4000000 period=10");
ROW(rwmutex_writes, rwmutex, "rwmutex, writes only", .settings = "n=3000000 period=1");

struct shards {
    size_t each, period, mask, work;
    atomic_size_t seeds, writes;
    struct {
        goro_rwmutex lock;
        size_t version;
    } shards[STRIPES];
};

// Half of the work is done with the lock held.
static void look_up(void *arg) {
    struct shards *shards = arg;
    uint64_t random = shards->seeds++;
    size_t writes = 0, period = shards->period, mask = shards->mask, half = shards->work / 2;
    for (size_t i = 0, each = shards->each, left = period; i < each; i++) {
        random = work(random, half);
        __auto_type shard = &shards->shards[random >> 40 & mask];
        if (--left == 0) {
            left = period;
            goro_rwmutex_lock(&shard->lock);
            random = work(random, half);
            shard->version++;
            goro_rwmutex_unlock(&shard->lock);
            writes++;
        } else {
            goro_rwmutex_rlock(&shard->lock);
            random = work(random, half);
            goro_rwmutex_runlock(&shard->lock);
        }
    }
    shards->writes += writes;
}

WORKLOAD(shards, "n=1000000 goroutines=8 plain=0 period=100 shards=1 work=200") {
    static struct shards shards;
    shards.period = parameter("period");
    shards.mask = (parameter("shards") - 1) % STRIPES;
    shards.work = parameter("work");
    time_workers(look_up, &shards, &shards.each);
    size_t versions = 0;
    for (size_t i = 0; i < STRIPES; i++) {
        versions += shards.shards[i].version;
    }
    expect(versions, shards.writes);
}
ROW(rwmutex_work, shards, "rwmutex, 1 write in 100, 200 ns of work", .vary = "period=10000");
ROW(rwmutex_shards, shards, "64 rwmutexes at random, 1 write in 100",
    .settings = "n=6000000 shards=64 work=4");

struct tally {
    size_t each;
    goro_wg group;
};

static void add_and_finish(void *arg) {
    struct tally *tally = arg;
    for (size_t i = 0, each = tally->each; i < each; i++) {
        goro_wg_add(&tally->group, 1);
        goro_wg_done(&tally->group);
    }
}

WORKLOAD(waitgroup, "n=6000000 goroutines=8 plain=0") {
    struct tally tally = {0};
    time_workers(add_and_finish, &tally, &tally.each);
    goro_wg_wait(&tally.group); // a miscount panics, or deadlocks here
}
ROW(waitgroup, waitgroup, "wait group, add and done, 8 goroutines", .vary = "plain=1");

static void add_index(size_t *slot, size_t index) {
    *slot += index;
}
GORO_FUNC(add_index, size_t *, size_t);

WORKLOAD(waitgroup_go, "n=1000000 batch=100") {
    size_t batch = parameter("batch"), rounds = share(parameter("n"), batch), sum = 0;
    size_t *slots = allocate(batch, sizeof *slots);
    start();
    for (size_t round = 0; round < rounds; round++) {
        goro_wg group = {0};
        for (size_t i = 0; i < batch; i++) {
            goro_wg_go(&group, add_index(&slots[i], i));
        }
        goro_wg_wait(&group);
    }
    finish(rounds * batch);
    for (size_t i = 0; i < batch; i++) {
        sum += slots[i];
    }
    expect(sum, rounds * sum_below(batch));
    free(slots);
}
ROW(waitgroup_go, waitgroup_go, "wait group's Go, 100 to a new group", .vary = "batch=1,10000");

static void count_call(void *calls) {
    ++*(size_t *)calls;
}

WORKLOAD(once, "n=100000000 fresh=0") {
    size_t n = parameter("n"), fresh = parameter("fresh"), calls = 0;
    goro_once once = {0};
    start();
    for (size_t i = 0; i < n; i++) {
        if (fresh) once = (goro_once){0};
        goro_once_do(&once, count_call, &calls);
    }
    finish(n);
    expect(calls, fresh ? n : 1);
}
ROW(once, once, "once, already done");
ROW(once_first, once, "once, first call", .settings = "n=5000000 fresh=1");

struct ring {
    size_t each, size;
    atomic_size_t seats;
    goro_mutex lock;
    goro_cond changed;
    size_t turn; // guarded by lock
};

static void take_turns(void *arg) {
    struct ring *ring = arg;
    size_t seat = ring->seats++;
    for (size_t i = 0; i < ring->each; i++) {
        goro_mutex_lock(&ring->lock);
        while (ring->turn != i * ring->size + seat) {
            goro_cond_wait(&ring->changed, &ring->lock);
        }
        ring->turn++;
        goro_mutex_unlock(&ring->lock);
        (ring->size == 2 ? goro_cond_signal : goro_cond_broadcast)(&ring->changed);
    }
}

WORKLOAD(cond, "n=1000000 goroutines=2 plain=0") {
    struct ring ring = {.size = parameter("goroutines")};
    size_t total = time_workers(take_turns, &ring, &ring.each);
    expect(ring.turn, total);
}
ROW(cond, cond, "condition, two take turns", .vary = "plain=1");
ROW(cond_broadcast, cond, "condition, 16 take turns by broadcast",
    .settings = "n=100000 goroutines=16");

struct lender {
    size_t each;
    goro_pool pool;
    atomic_size_t uses; // of the items that have been destroyed
};

struct loan {
    struct lender *lender;
    size_t uses;
    char buffer[240];
};

static void *make_loan(void *lender) {
    struct loan *loan = allocate(1, sizeof *loan);
    loan->lender = lender;
    return loan;
}

static void destroy_loan(void *arg) {
    struct loan *loan = arg;
    loan->lender->uses += loan->uses;
    free(loan);
}

static void borrow(void *arg) {
    struct lender *lender = arg;
    for (size_t i = 0, each = lender->each; i < each; i++) {
        struct loan *loan = goro_pool_get(&lender->pool);
        loan->uses++;
        goro_pool_put(&lender->pool, loan);
    }
}

WORKLOAD(sync_pool, "n=20000000 goroutines=8 plain=0") {
    struct lender lender = {.pool = {.make = make_loan, .destroy = destroy_loan, .arg = &lender}};
    size_t total = time_workers(borrow, &lender, &lender.each);
    goro_pool_drain(&lender.pool);
    expect(lender.uses, total);
}
ROW(sync_pool, sync_pool, "pool, get and put, 8 goroutines", .vary = "plain=1");

struct gate {
    size_t each, yields;
    goro_semaphore semaphore;
    atomic_size_t passed;
};

static void pass_through(void *arg) {
    struct gate *gate = arg;
    size_t passed = 0;
    for (size_t i = 0, each = gate->each, yields = gate->yields; i < each; i++) {
        passed += goro_semaphore_acquire(NULL, &gate->semaphore, 1) == 0;
        if (yields) goro_yield();
        goro_semaphore_release(&gate->semaphore, 1);
    }
    gate->passed += passed;
}

// Go's standard library has no semaphore, so its twin uses the usual buffered channel.
WORKLOAD(semaphore, "n=3000000 goroutines=8 plain=0 size=4 yields=0") {
    struct gate gate = {.yields = parameter("yields"),
                        .semaphore.size = (int64_t)parameter("size")};
    size_t total = time_workers(pass_through, &gate, &gate.each);
    expect(gate.passed, total);
}
ROW(semaphore, semaphore, "semaphore of 4, 8 goroutines", .vary = "goroutines=1000 plain=1");
ROW(semaphore_full, semaphore, "semaphore of 4, held across a yield",
    .settings = "n=800000 yields=1");
