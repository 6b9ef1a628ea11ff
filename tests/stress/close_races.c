// Senders, receivers and several closers meet on one channel. A send either panics or is received.
#include "stress.h"

enum { MOST_ACTORS = 4, VALUES_EACH = 200 };

struct race {
    chan(size_t) channel;
    struct ledger ledger;
    size_t sent[MOST_ACTORS];
    atomic_int closes;
};

static void send_all(struct actor *self) {
    struct race *race = self->shared;
    for (size_t *sent = &race->sent[self->index]; *sent < VALUES_EACH;) {
        size_t value = self->index * VALUES_EACH + *sent;
        if (actor_random(self, 2)) {
            goro_send(race->channel, value);
            ++*sent;
        } else {
            goro_select {
                on_send(race->channel, value) {
                    ++*sent;
                }
                on_timeout((goro_duration)actor_random(self, 20 * GORO_US)) {}
            } goro_end;
        }
        actor_dawdle(self);
    }
}
GORO_FUNC(send_all, struct actor *);

static void send_until_closed(struct actor *self) {
    const char *panic = goro_try(send_all(self));
    if (panic) CHECK_STR(panic, "send on closed channel");
}

static void receive_until_closed(struct actor *self) {
    struct race *race = self->shared;
    for (;;) {
        size_t value = SIZE_MAX;
        goro_case cases[] = {
            goro_recv_case(race->channel, &value),
            {.op = GORO_TIMEOUT, .timeout = (goro_duration)actor_random(self, 20 * GORO_US)}};
        if (actor_random(self, 2)) {
            cases[0].ok = goro_recv_ok(race->channel, &value);
        } else if (goro_select_array(cases, 2) == 1) {
            continue;
        }
        if (!cases[0].ok) {
            CHECK_EQ(value, 0);
            return;
        }
        ledger_enter(&race->ledger, self, value);
    }
}

static void close_soon(struct actor *self) {
    struct race *race = self->shared;
    goro_sleep((goro_duration)actor_random(self, 200 * GORO_US));
    const char *panic = goro_try(goro_close(race->channel));
    if (panic) CHECK_STR(panic, "close of closed channel");
    race->closes += !panic;
}

static void run_round(void) {
    struct race race = {.channel = goro_make(size_t, test_random_below(2) * test_random_below(9)),
                        .ledger = ledger_new((size_t)MOST_ACTORS * VALUES_EACH)};
    goro_defer_release(race.channel);
    struct actor senders[MOST_ACTORS], receivers[MOST_ACTORS], closers[2];
    size_t sender_count = 1 + test_random_below(MOST_ACTORS);
    size_t receiver_count = 1 + test_random_below(MOST_ACTORS);
    actors_start(senders, sender_count, send_until_closed, &race);
    actors_start(receivers, receiver_count, receive_until_closed, &race);
    actors_start(closers, 2, close_soon, &race);
    actors_join(senders, sender_count);
    actors_join(closers, 2);
    size_t delivered = actors_join(receivers, receiver_count), sent = 0;

    for (size_t sender = 0; sender < sender_count; sender++) {
        sent += race.sent[sender];
        for (size_t i = 0; i < VALUES_EACH; i++) {
            CHECK_EQ(race.ledger.arrived[sender * VALUES_EACH + i], i < race.sent[sender]);
        }
    }
    CHECK_EQ(race.closes, 1);
    CHECK_EQ(delivered, sent);
    CHECK_EQ(ledger_close(&race.ledger), sent);
}

const struct scenario close_races = {"close_races", run_round};

TEST_PLAIN(close_races) {
    STRESS(&close_races);
}
