#include "chan/channel.h"

#include <goro/chan.h>
#include <stdlib.h>

// More than any machine can map, and far enough from overflow for the sums below.
#define MAX_BUFFER_SIZE ((size_t)1 << 47)

void goro__channel_init(struct channel *c, size_t element_size, size_t capacity, void *buffer,
                        void (*destroy)(struct object *object)) {
    // Elements of no size still need an address to be copied to.
    char *start = buffer ? buffer : (void *)c;
    *c = (struct channel){
        .object = {1, destroy},
        .element_size = element_size,
        .capacity = capacity,
        .oldest = start,
        .vacant = start,
        .buffer = start,
        .buffer_end = start + element_size * capacity,
    };
}

static void free_channel(struct object *object) {
    free(object);
}

// Elements are only ever copied in and out as bytes, so the buffer needs no alignment.
void *goro_chan_new(size_t element_size, size_t element_align, ptrdiff_t capacity) {
    (void)element_align;
    size_t buffer_size;
    if (capacity < 0 || __builtin_mul_overflow(element_size, (size_t)capacity, &buffer_size) ||
        buffer_size > MAX_BUFFER_SIZE) {
        goro_panic("makechan: size out of range");
    }
    struct channel *c = malloc(sizeof *c + buffer_size);
    if (!c) goro_panic("out of memory: cannot make a channel");
    goro__channel_init(c, element_size, (size_t)capacity, c + 1, free_channel);
    return c;
}

static NOINLINE void wait_for_ever(const char *reason) {
    goro__park(enter(), reason);
}

void goro__finish_send(bool sent) {
    if (unlikely(!sent)) goro_panic("send on closed channel");
}

bool goro__finish_receive(const struct channel *c, void *value, bool received) {
    if (unlikely(!received) && value) memset(value, 0, c->element_size);
    return received;
}

// Everything after the attempt: unlocks, waits or wakes, and leaves. Returns false if c is closed.
static ALWAYS_INLINE bool conclude(struct machine *m, struct channel *c, enum transfer transfer,
                                   struct goroutine *woken, struct list *queue, void *value,
                                   const char *reason) {
    count_exchange(m);
    if (transfer == TRANSFER_MUST_WAIT) {
        struct waiter waiter;
        waiter.value = value;
        wait_queue_add(queue, &waiter, m->g, false);
        biased_unlock(m, &c->lock);
        leave(goro__park(m, reason));
        return waiter.ok;
    }
    biased_unlock(m, &c->lock);
    if (woken) goro__ready(m, woken);
    leave(m);
    return transfer == TRANSFER_DONE;
}

void goro_chan_send(void *chan, const void *value) {
    struct channel *c = chan;
    if (unlikely(!c)) return wait_for_ever("chan send (nil chan)");
    struct machine *m = enter();
    biased_lock(m, &c->lock);
    struct goroutine *woken = NULL;
    enum transfer transfer = channel_try_send(c, value, &woken);
    goro__finish_send(conclude(m, c, transfer, woken, &c->senders, (void *)value, "chan send"));
}

bool goro_chan_recv(void *chan, void *value) {
    struct channel *c = chan;
    if (unlikely(!c)) {
        wait_for_ever("chan receive (nil chan)");
        return false;
    }
    struct machine *m = enter();
    biased_lock(m, &c->lock);
    struct goroutine *woken = NULL;
    enum transfer transfer = channel_try_receive(c, value, &woken);
    return goro__finish_receive(
        c, value, conclude(m, c, transfer, woken, &c->receivers, value, "chan receive"));
}

bool goro__channel_close(struct machine *m, struct channel *c) {
    struct list woken = {0};
    biased_lock(m, &c->lock);
    bool was_open = !c->closed;
    c->closed = true;
    wait_queue_claim_all(&c->receivers, &woken);
    wait_queue_claim_all(&c->senders, &woken);
    biased_unlock(m, &c->lock);
    if (woken.first) goro__ready_all(m, &woken);
    return was_open;
}

void goro_chan_close(void *chan) {
    if (!chan) goro_panic("close of nil channel");
    struct machine *m = enter();
    count_exchange(m);
    bool was_open = goro__channel_close(m, chan);
    leave(m);
    if (!was_open) goro_panic("close of closed channel");
}

size_t goro_chan_len(void *chan) {
    struct channel *c = chan;
    return c ? peek(c->count) : 0;
}

size_t goro_chan_cap(void *chan) {
    struct channel *c = chan;
    return c ? c->capacity : 0;
}
