// One goroutine uses two channels for long enough that their locks favour its processor, and then
// others break in while it is in mid-operation. Tokens go round and round, and all must be left.
#include "stress.h"

enum { MOST_TOKENS = 16, INTRUDERS = 2, VISITS = 4 };

struct carousel {
    chan(size_t) channels[2];
    atomic_bool stop;
};

// There are more tokens than actors and room for all in each channel, so neither step waits long.
static void move_token(struct carousel *carousel, size_t to) {
    goro_select {
        on_recv(carousel->channels[0], token) {
            goro_send(carousel->channels[to], token);
        }
        on_recv(carousel->channels[1], token) {
            goro_send(carousel->channels[to], token);
        }
    } goro_end;
}

static void turn(struct carousel *carousel, bool selecting, send_chan(goro_unit) stopped) {
    for (size_t i = 1; !atomic_load_explicit(&carousel->stop, memory_order_relaxed); i++) {
        if (selecting) {
            move_token(carousel, i % 2);
        } else {
            goro_send(carousel->channels[0], goro_recv(carousel->channels[0]));
        }
        if (i % 8192 == 0) goro_yield();
    }
    notify(stopped);
}
GORO_FUNC(turn, struct carousel *, bool, send_chan(goro_unit));

static void intrude(struct actor *self) {
    struct carousel *carousel = self->shared;
    for (int visit = 0; visit < VISITS; visit++) {
        goro_sleep((goro_duration)actor_random(self, 500 * GORO_US));
        for (size_t moves = 1 + actor_random(self, 50); moves > 0; moves--) {
            CHECK(goro_len(carousel->channels[0]) <= MOST_TOKENS);
            move_token(carousel, 0);
        }
    }
}

static void run_round(void) {
    size_t tokens = INTRUDERS + 2 + test_random_below(MOST_TOKENS - INTRUDERS - 1);
    struct carousel carousel = {.channels = {goro_make(size_t, tokens), goro_make(size_t, tokens)}};
    chan(goro_unit) stopped = goro_make(goro_unit, 0);
    goro_defer_release(stopped);
    for (size_t token = 0; token < tokens; token++) {
        goro_send(carousel.channels[0], token);
    }
    go(turn(&carousel, test_random_below(2), stopped));
    struct actor intruders[INTRUDERS], sweeper = {0};
    actors_start(intruders, INTRUDERS, intrude, &carousel);
    actors_join(intruders, INTRUDERS);
    carousel.stop = true;
    await_notices(stopped, 1);

    struct ledger ledger = ledger_new(tokens);
    for (size_t i = 0; i < LENGTH(carousel.channels); i++) {
        goro_close(carousel.channels[i]);
        goro_range(token, carousel.channels[i]) {
            ledger_enter(&ledger, &sweeper, token);
        }
        goro_release(carousel.channels[i]);
    }
    CHECK_EQ(sweeper.delivered, tokens);
    CHECK_EQ(ledger_close(&ledger), tokens);
}

const struct scenario sudden_sharing = {"sudden_sharing", run_round};

TEST_PLAIN(sudden_sharing) {
    STRESS(&sudden_sharing);
}
