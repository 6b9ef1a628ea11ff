// Every actor sends and receives in one select, over shared channels in an order of its own, with
// timeouts short enough to race with its partners.
#include "stress.h"

enum { MOST_ACTORS = 8, MOST_CHANNELS = 5, MOST_CASES = 8, VALUES_EACH = 100 };

struct market {
    size_t channel_count;
    chan(size_t) channels[MOST_CHANNELS];
    chan(goro_unit) sold_out, closing;
    struct ledger ledger;
};

// Offers `*offer`, unless that is NULL. Returns the case that was carried out.
static goro_case trade(struct actor *self, size_t *offer) {
    struct market *market = self->shared;
    goro_case cases[MOST_CASES + MOST_CHANNELS + 2];
    size_t received = SIZE_MAX, count = 0, first = actor_random(self, MOST_CHANNELS);
    // Listening on every channel means that any other actor's offer can be taken.
    for (size_t i = 0; i < market->channel_count; i++) {
        size_t channel = (first + i) % market->channel_count;
        cases[count++] = goro_recv_case(market->channels[channel], &received);
    }
    for (size_t sends = offer ? 1 + actor_random(self, MOST_CASES) : 0; sends > 0; sends--) {
        size_t channel = actor_random(self, market->channel_count);
        cases[count++] = goro_send_case(market->channels[channel], offer);
    }
    cases[count++] = goro_recv_case(market->closing, NULL);
    size_t patience = actor_random(self, 8);
    if (patience < 4) {
        cases[count++] = (goro_case){.op = patience == 0 ? GORO_DEFAULT : GORO_TIMEOUT,
                                     .timeout = (goro_duration)actor_random(self, 30 * GORO_US)};
    }

    goro_case chosen = cases[goro_select_array(cases, count)];
    if (chosen.op == GORO_RECV && chosen.ok) {
        ledger_enter(&market->ledger, self, received);
    } else {
        CHECK_EQ(received, SIZE_MAX);
    }
    return chosen;
}

static void trade_until_closing(struct actor *self) {
    struct market *market = self->shared;
    for (size_t value = self->index * VALUES_EACH; value < (self->index + 1) * VALUES_EACH;) {
        value += trade(self, &value).op == GORO_SEND;
        actor_dawdle(self);
    }
    notify(market->sold_out);
    while (trade(self, NULL).chan != (void *)market->closing) {}
}

static void run_round(void) {
    size_t count = 2 + test_random_below(MOST_ACTORS - 1);
    struct market market = {.channel_count = 1 + test_random_below(MOST_CHANNELS),
                            .sold_out = goro_make(goro_unit, MOST_ACTORS),
                            .closing = goro_make(goro_unit, 0),
                            .ledger = ledger_new(count * VALUES_EACH)};
    goro_defer_release(market.sold_out);
    goro_defer_release(market.closing);
    for (size_t i = 0; i < market.channel_count; i++) {
        market.channels[i] = goro_make(size_t, test_random_below(3) ? 0 : test_random_below(4));
    }

    struct actor traders[MOST_ACTORS], sweeper = {0};
    actors_start(traders, count, trade_until_closing, &market);
    await_notices(market.sold_out, (int)count);
    goro_close(market.closing);
    size_t delivered = actors_join(traders, count);

    for (size_t i = 0; i < market.channel_count; i++) {
        goro_close(market.channels[i]);
        goro_range(value, market.channels[i]) {
            ledger_enter(&market.ledger, &sweeper, value);
        }
        goro_release(market.channels[i]);
    }
    CHECK_EQ(delivered + sweeper.delivered, count * VALUES_EACH);
    CHECK_EQ(ledger_close(&market.ledger), count * VALUES_EACH);
}

const struct scenario crossed_selects = {"crossed_selects", run_round};

TEST_PLAIN(crossed_selects) {
    STRESS(&crossed_selects);
}
