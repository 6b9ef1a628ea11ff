#include "chan/channel.h"

#include "chan/edges.h"
#include "sched/hooks/simulation.h"
#include "sched/wait_inline.h"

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
    if (!races_are_watched()) return free(object);
    goro__edges_forget(CONTAINER_OF(object, struct channel, object));
    goro__race_hide_begin(); // the other holders' uses do not happen before this
    free(object);
    goro__race_hide_end();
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

// A send or receive starts as a function with no stack frame, which serves a small element on a
// channel that is biased to this P. Whatever else there is to do, it leaves to a tail call.

static inline bool enter_easily(struct machine *m, struct channel *c) {
    return likely(m && c && enter_quickly(m) && biased_to(m, &c->lock) &&
                  is_small_value(c->element_size));
}

// Unlocks c. Returns the reason to park for. The waiter's `ok` stays false if c is closed.
static ALWAYS_INLINE const char *join_queue(struct waiter *waiter, struct machine *m,
                                            struct channel *c, struct list *queue, void *value) {
    waiter->value = value;
    wait_queue_add(queue, waiter, m->g, false);
    biased_unlock(m, &c->lock);
    return queue == &c->senders ? "chan send" : "chan receive";
}

// Unlocks c, waits and leaves the door. Returns false if c was closed. A compact goroutine keeps
// its waiter and element off its stack.
static bool wait_anywhere(struct machine *m, struct channel *c, struct list *queue, void *value) {
    size_t size = value ? c->element_size : 0;
    struct waiter local, *waiter = &local;
    if (is_compact(m->g)) waiter = goro__record_off_stack(m->g, &local, sizeof local + size);
    void *element = waiter != &local && value ? waiter + 1 : value;
    if (element != value && queue == &c->senders) memcpy(element, value, size);
    leave(goro__park(m, join_queue(waiter, m, c, queue, element)));
    if (element != value && waiter->ok && queue == &c->receivers) memcpy(value, element, size);
    return waiter->ok;
}

static NOINLINE bool finish_wait(struct channel *c, struct list *queue, void *value, bool ok) {
    if (queue == &c->receivers) return goro__finish_receive(c, value, ok);
    goro__finish_send(ok);
    return true;
}

static NOINLINE bool wait_slowly(struct machine *m, struct channel *c, struct list *queue,
                                 void *value) {
    return finish_wait(c, queue, value, wait_anywhere(m, c, queue, value));
}

// Sends and receives share it, so that the switch from one to the other returns to the place that
// the CPU predicts.
NOINLINE bool goro__channel_wait(struct machine *m, struct channel *c, struct list *queue,
                                 void *value) {
    if (is_compact(m->g)) return wait_slowly(m, c, queue, value);
    before_switch(m);
    {
        struct waiter waiter; // a tail call needs it to be out of scope
        m = park(m, join_queue(&waiter, m, c, queue, value));
        if (unlikely(!waiter.ok)) {
            leave(m);
            return finish_wait(c, queue, waiter.value, false);
        }
    }
    return leave_after_switch(m, true);
}

static NOINLINE bool ready_and_leave(struct machine *m, struct goroutine *woken) {
    goro__ready(m, woken);
    leave(m);
    return true;
}

static inline bool leave_after_transfer(struct machine *m, struct goroutine *woken) {
    if (woken) {
        if (!is_easy_to_ready(m, woken)) return ready_and_leave(m, woken);
        run_queue_set_next_easily(&m->p->queue, &woken->task);
    }
    leave(m);
    return true;
}

// A whole send or receive, while a tool is attached. Returns false if c was closed.
static bool transfer_watched(struct channel *c, bool send, void *value) {
    struct machine *m = enter();
    struct goroutine *g = m->g, *woken = NULL;
    count_exchange(m);
    biased_lock(m, &c->lock);
    enum transfer transfer =
        send ? goro__watched_send(c, value, &woken) : goro__watched_receive(c, value, &woken);
    if (transfer != TRANSFER_MUST_WAIT) {
        biased_unlock(m, &c->lock);
        leave_after_transfer(m, woken);
        return transfer == TRANSFER_DONE;
    }
    struct ticket *offered = goro__edges_before_wait(g);
    size_t size = c->element_size;
    bool ok = wait_anywhere(m, c, send ? &c->senders : &c->receivers, value);
    m = enter();
    goro__edges_after_wait(g, offered, c, send ? NULL : value, size);
    leave(m);
    return ok;
}

static NOINLINE bool transfer_for(void *caller, struct channel *c, bool send, void *value) {
    goro__race_call_begin(caller);
    bool ok = transfer_watched(c, send, value);
    goro__race_call_end();
    return ok;
}

static NOINLINE void send_slowly(struct channel *c, const void *value) {
    if (unlikely(!c)) return wait_for_ever("chan send (nil chan)");
    if (tool_is_attached()) return goro__finish_send(transfer_for(CALLER, c, true, (void *)value));
    struct machine *m = enter();
    count_exchange(m);
    biased_lock(m, &c->lock);
    struct goroutine *woken = NULL;
    enum transfer transfer = channel_try_send(c, value, &woken);
    if (transfer == TRANSFER_MUST_WAIT)
        return (void)goro__channel_wait(m, c, &c->senders, (void *)value);
    biased_unlock(m, &c->lock);
    leave_after_transfer(m, woken);
    goro__finish_send(transfer == TRANSFER_DONE);
}

static NOINLINE bool receive_slowly(struct channel *c, void *value) {
    if (unlikely(!c)) {
        wait_for_ever("chan receive (nil chan)");
        return false;
    }
    if (tool_is_attached())
        return goro__finish_receive(c, value, transfer_for(CALLER, c, false, value));
    struct machine *m = enter();
    count_exchange(m);
    biased_lock(m, &c->lock);
    struct goroutine *woken = NULL;
    enum transfer transfer = channel_try_receive(c, value, &woken);
    if (transfer == TRANSFER_MUST_WAIT) return goro__channel_wait(m, c, &c->receivers, value);
    biased_unlock(m, &c->lock);
    leave_after_transfer(m, woken);
    return goro__finish_receive(c, value, transfer == TRANSFER_DONE);
}

void goro_chan_send(void *chan, const void *value) {
    struct channel *c = chan;
    struct machine *m = this_machine_if_any();
    if (!enter_easily(m, c)) return send_slowly(c, value);
    count_exchange(m);
    struct goroutine *woken = NULL;
    enum transfer transfer = channel_send_by(copy_small_value, c, value, &woken);
    if (unlikely(transfer == TRANSFER_CLOSED)) return send_slowly(c, value);
    if (transfer == TRANSFER_MUST_WAIT)
        return (void)goro__channel_wait(m, c, &c->senders, (void *)value);
    leave_after_transfer(m, woken);
}

bool goro_chan_recv(void *chan, void *value) {
    struct channel *c = chan;
    struct machine *m = this_machine_if_any();
    if (!enter_easily(m, c)) return receive_slowly(c, value);
    count_exchange(m);
    struct goroutine *woken = NULL;
    enum transfer transfer = channel_receive_by(copy_small_value, c, value, &woken);
    if (unlikely(transfer == TRANSFER_CLOSED)) return receive_slowly(c, value);
    if (transfer == TRANSFER_MUST_WAIT) return goro__channel_wait(m, c, &c->receivers, value);
    return leave_after_transfer(m, woken);
}

bool goro__channel_close(struct machine *m, struct channel *c) {
    struct list woken = {0};
    biased_lock(m, &c->lock);
    bool was_open = !c->closed;
    c->closed = true;
    atomic_thread_fence(memory_order_release); // pairs with the fence in select's looks_ready
    wait_queue_claim_all(&c->receivers, &woken);
    wait_queue_claim_all(&c->senders, &woken);
    biased_unlock(m, &c->lock);
    if (woken.first) goro__ready_all(m, &woken);
    return was_open;
}

void goro_chan_close(void *chan) {
    if (!chan) goro_panic("close of nil channel");
    if (races_are_watched()) goro__edges_close(chan, CALLER);
    struct machine *m = enter();
    count_exchange(m);
    bool was_open = goro__channel_close(m, chan);
    leave(m);
    if (!was_open) goro_panic("close of closed channel");
}

size_t goro_chan_len(void *chan) {
    simulation_point();
    struct channel *c = chan;
    if (tool_is_attached()) goro__check_alive(c);
    return c ? peek(c->count) : 0;
}

size_t goro_chan_cap(void *chan) {
    struct channel *c = chan;
    if (tool_is_attached()) goro__check_alive(c);
    return c ? c->capacity : 0;
}
