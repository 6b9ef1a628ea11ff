// Goroutines add to one sum under one mutex, with `work` between their turns.
#include "harness.h"

struct counter {
    size_t each, work;
    goro_mutex lock;
    uint64_t sum; // guarded by lock
};

static void add_under_lock(void *arg) {
    struct counter *counter = arg;
    for (size_t i = 0, each = counter->each, nanoseconds = counter->work; i < each; i++) {
        uint64_t value = work(i, nanoseconds);
        goro_mutex_lock(&counter->lock);
        counter->sum += value;
        goro_mutex_unlock(&counter->lock);
    }
}

WORKLOAD(mutex, "n=8000000 goroutines=8 work=0") {
    size_t goroutines = parameter("goroutines"), each = share(parameter("n"), goroutines);
    struct counter counter = {.each = each, .work = parameter("work")};
    goro_wg group = {0};
    start();
    for (size_t i = 0; i < goroutines; i++) {
        launch(&group, false, add_under_lock, &counter);
    }
    goro_wg_wait(&group);
    finish(each * goroutines);
    expect(counter.sum, goroutines * sum_of_work(sum_below(each), each, counter.work));
}
ROW(mutex, mutex, "mutex, 8 goroutines", .goal = "2x",
    .vary = "goroutines=1000,100000 work=1000,10000");
ROW(mutex_alone, mutex, "mutex, 1 goroutine", .settings = "goroutines=1");
ROW(mutex_work, mutex, "mutex, 8 goroutines, 200 ns between turns",
    .settings = "n=1000000 work=200");
