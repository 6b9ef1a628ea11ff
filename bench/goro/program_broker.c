// A whole program: one goroutine owns the subscriptions, and passes each published message to all
// who subscribe to its topic. Nothing is dropped, so a slow subscriber holds the publishers back.
#include "harness.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { TOPICS = 16, AUDIENCE = 4, PUBLISHERS = 4, QUEUE = 64, SAMPLE_PERIOD = 17 };

struct message {
    size_t topic, publisher, sequence;
    int64_t sent; // 0 unless its latency is sampled
    char body[32];
};

struct subscription {
    size_t topic;
    chan(struct message) inbox; // carries a reference
};

struct broker {
    chan(struct message) published;
    chan(struct subscription) subscriptions;
    int64_t *latencies;
    atomic_size_t samples, delivered;
};

static void route(struct broker *broker) {
    struct {
        chan(struct message) inboxes[AUDIENCE];
        size_t count;
    } topics[TOPICS] = {0};
    for (bool open = true; open;) {
        goro_select {
            on_recv(broker->subscriptions, wish) {
                topics[wish.topic].inboxes[topics[wish.topic].count++] = wish.inbox;
            }
            on_recv(broker->published, message, ok) {
                open = ok;
                for (size_t i = 0; ok && i < topics[message.topic].count; i++) {
                    goro_send(topics[message.topic].inboxes[i], message);
                }
            }
        } goro_end;
    }
    for (size_t topic = 0; topic < TOPICS; topic++) {
        for (size_t i = 0; i < topics[topic].count; i++) {
            goro_close(topics[topic].inboxes[i]);
            goro_release(topics[topic].inboxes[i]);
        }
    }
}
GORO_FUNC(route, struct broker *);

static void read_topic(struct broker *broker, size_t topic, recv_chan(struct message) inbox) {
    size_t seen[PUBLISHERS] = {0}, delivered = 0;
    goro_range(message, inbox) {
        expect(message.sequence, topic + TOPICS * seen[message.publisher]++);
        expect(message.body[31], message.sequence % 128);
        if (message.sent) broker->latencies[broker->samples++] = goro_now() - message.sent;
        delivered++;
    }
    broker->delivered += delivered;
}
GORO_FUNC(read_topic, struct broker *, size_t, recv_chan(struct message));

static void publish(struct broker *broker, size_t publisher, size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct message message = {
            i % TOPICS, publisher, i, i % SAMPLE_PERIOD ? 0 : goro_now(), {[31] = (char)(i % 128)}};
        goro_send(broker->published, message);
    }
}
GORO_FUNC(publish, struct broker *, size_t, size_t);

WORKLOAD(broker, "n=200000") {
    size_t each = share(parameter("n"), PUBLISHERS);
    struct broker broker = {
        .published = goro_make(struct message, QUEUE),
        .subscriptions = goro_make(struct subscription, 0),
        .latencies = allocate(share(each, SAMPLE_PERIOD) * PUBLISHERS * AUDIENCE, sizeof(int64_t))};
    goro_defer_release(broker.published);
    goro_defer_release(broker.subscriptions);
    goro_wg publishers = {0}, others = {0};
    start();
    goro_wg_go(&others, route(&broker));
    for (size_t i = 0; i < (size_t)TOPICS * AUDIENCE; i++) {
        struct subscription wish = {i % TOPICS, goro_make(struct message, QUEUE)};
        goro_wg_go(&others, read_topic(&broker, wish.topic, wish.inbox));
        goro_send(broker.subscriptions, wish);
    }
    for (size_t i = 0; i < PUBLISHERS; i++) {
        goro_wg_go(&publishers, publish(&broker, i, each));
    }
    goro_wg_wait(&publishers);
    goro_close(broker.published);
    goro_wg_wait(&others);
    finish_program(each * PUBLISHERS);
    expect(broker.delivered, each * PUBLISHERS * AUDIENCE);
    report_p99(broker.latencies, broker.samples);
    free(broker.latencies);
}
ROW(program_broker, broker, "publish-subscribe broker, messages", .goal = "1x - -", .fixed = true);
