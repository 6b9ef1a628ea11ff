// Exploring schedules under the race detector.
#include "program.h"

#include <stdio.h>

static goro_mutex lock;
static int total;

static void add_one(bool locks, send_chan(int) done) {
    if (locks) goro_mutex_lock(&lock);
    total++;
    if (locks) goro_mutex_unlock(&lock);
    goro_send(done, 1);
}
GORO_FUNC(add_one, bool, send_chan(int));

static void add_two(void *locks) {
    chan(int) done = goro_make(int, 2);
    goro_defer_release(done);
    total = 0;
    go(add_one(*(bool *)locks, done));
    go(add_one(*(bool *)locks, done));
    goro_check(goro_recv(done) + goro_recv(done) == 2 && total == 2);
}

SPECIAL(explore) {
    goro_explore_options options = {.seeds = 20};
    REQUIRE(goro_explore(&options, add_two, &(bool){true}, NULL) == 0);
    puts("no race with the lock");
    goro_explore(&options, add_two, &(bool){false}, NULL);
}
