// Plain sends and receives with no timeout, so that nothing can make up for a lost wake-up.
#include "stress.h"

enum { MOST_ACTORS = 4, VALUES_EACH = 1000 };

// Wider than a word, so that a torn copy shows.
struct message {
    size_t value, complement;
};

struct stream {
    chan(struct message) channel;
    struct ledger ledger;
};

static void produce(struct actor *self) {
    struct stream *stream = self->shared;
    bool hurried = actor_random(self, 2);
    for (size_t i = 0; i < VALUES_EACH; i++) {
        size_t value = self->index * VALUES_EACH + i;
        goro_send(stream->channel, (struct message){value, ~value});
        if (!hurried) actor_dawdle(self);
    }
}

static void consume(struct actor *self) {
    struct stream *stream = self->shared;
    bool hurried = actor_random(self, 2);
    size_t least[MOST_ACTORS] = {0};
    goro_range(message, stream->channel) {
        CHECK_EQ(message.complement, ~message.value);
        ledger_enter(&stream->ledger, self, message.value);
        CHECK(message.value >= least[message.value / VALUES_EACH]);
        least[message.value / VALUES_EACH] = message.value + 1;
        if (!hurried) actor_dawdle(self);
    }
}

static void run_round(void) {
    size_t senders = 1 + test_random_below(MOST_ACTORS);
    size_t receivers = 1 + test_random_below(MOST_ACTORS);
    struct stream stream = {goro_make(struct message, (1 << test_random_below(9)) - 1),
                            ledger_new(senders * VALUES_EACH)};
    goro_defer_release(stream.channel);
    struct actor producers[MOST_ACTORS], consumers[MOST_ACTORS];
    actors_start(producers, senders, produce, &stream);
    actors_start(consumers, receivers, consume, &stream);
    actors_join(producers, senders);
    goro_close(stream.channel);
    CHECK_EQ(actors_join(consumers, receivers), senders * VALUES_EACH);
    CHECK_EQ(ledger_close(&stream.ledger), senders * VALUES_EACH);
}

const struct scenario ordered_streams = {"ordered_streams", run_round};

TEST_PLAIN(ordered_streams) {
    STRESS(&ordered_streams);
}
