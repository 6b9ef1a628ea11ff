// A channel, and the steps that sends, receives and selects are made of.
//
// Receivers wait only while the buffer is empty, and senders only while it is full. Both queues
// hold a live waiter at once only when one select waits on both sides of an unbuffered channel.
#ifndef GORO_CHAN_CHANNEL_H
#define GORO_CHAN_CHANNEL_H

#include "chan/object.h"
#include "platform/copy.h"
#include "sched/biased_lock.h"
#include "sched/wait.h"

struct channel {
    struct object object;
    struct biased_lock lock; // guards all that changes below
    size_t element_size;
    size_t count, capacity;
    struct list receivers, senders;
    char *oldest, *vacant; // where the next receive and the next send use the buffer
    char *buffer, *buffer_end;
    bool closed;
};

enum transfer { TRANSFER_DONE, TRANSFER_CLOSED, TRANSFER_MUST_WAIT };

// Sets up a channel that is part of something larger, with one reference.
void goro__channel_init(struct channel *c, size_t element_size, size_t capacity, void *buffer,
                        void (*destroy)(struct object *object));

// Closes c, inside the door and with no lock held. Returns false if it was closed already.
bool goro__channel_close(struct machine *m, struct channel *c);

static inline char *channel_next_slot(const struct channel *c, char *slot) {
    slot += c->element_size;
    return slot == c->buffer_end ? c->buffer : slot;
}

static ALWAYS_INLINE void channel_buffer_put(struct channel *c, const void *value) {
    char *slot = c->vacant;
    c->vacant = channel_next_slot(c, slot);
    copy_value(slot, value, c->element_size);
}

static ALWAYS_INLINE void channel_buffer_take(struct channel *c, void *value) {
    char *slot = c->oldest;
    c->oldest = channel_next_slot(c, slot);
    if (value) copy_value(value, slot, c->element_size);
}

// These two run under the channel's lock. If they end another goroutine's wait they store it in
// *woken, for the caller to ready after unlocking.

static ALWAYS_INLINE enum transfer channel_try_send(struct channel *c, const void *value,
                                                    struct goroutine **woken) {
    if (unlikely(c->closed)) return TRANSFER_CLOSED;
    struct waiter *receiver = wait_queue_claim(&c->receivers);
    if (receiver) {
        if (receiver->value) copy_value(receiver->value, value, c->element_size);
        receiver->ok = true;
        *woken = receiver->g;
        return TRANSFER_DONE;
    }
    if (c->count == c->capacity) return TRANSFER_MUST_WAIT;
    c->count++;
    channel_buffer_put(c, value);
    return TRANSFER_DONE;
}

// A NULL `value` discards the element. On TRANSFER_CLOSED the caller zeroes it.
static ALWAYS_INLINE enum transfer channel_try_receive(struct channel *c, void *value,
                                                       struct goroutine **woken) {
    struct waiter *sender = wait_queue_claim(&c->senders);
    if (sender) {
        if (c->capacity) {
            channel_buffer_take(c, value);
            channel_buffer_put(c, sender->value);
        } else if (value) {
            copy_value(value, sender->value, c->element_size);
        }
        sender->ok = true;
        *woken = sender->g;
        return TRANSFER_DONE;
    }
    if (c->count == 0) return c->closed ? TRANSFER_CLOSED : TRANSFER_MUST_WAIT;
    c->count--;
    channel_buffer_take(c, value);
    return TRANSFER_DONE;
}

// Turns the end of a send or receive into what the user sees. Call these outside the door.
void goro__finish_send(bool sent);
bool goro__finish_receive(const struct channel *c, void *value, bool received);

#endif
