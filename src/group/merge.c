// Merging: one goroutine for each input forwards its values to the output.
//
// The forwarders hold no reference to the output, so that its last release can tell them that
// nobody listens. They keep the memory through `holds` instead.
#include <goro.h>

#include "chan/edges.h"
#include "platform/cpu.h"

#include <stdlib.h>

struct merge {
    struct channel output;
    goro_ctx *taking;          // cancelled when no more is to be taken from the inputs
    goro_ctx *listening;       // cancelled by the output's last release
    _Atomic size_t forwarders; // the last to end closes the output
    _Atomic int holds;         // one for the output's references, and one for the forwarders
    char in_transit[];         // an element for each input
};

static void let_go(struct merge *merge) {
    race_release(&merge->holds);
    if (atomic_fetch_sub(&merge->holds, 1) != 1) return;
    race_acquire(&merge->holds);
    goro_release(merge->taking);
    goro_release(merge->listening);
    goro__edges_forget(&merge->output);
    free(merge);
}

static void abandon(struct object *object) {
    struct merge *merge = CONTAINER_OF(object, struct merge, output.object);
    goro_ctx_cancel(merge->taking);
    goro_ctx_cancel(merge->listening);
    let_go(merge);
}

static void end_forwarder(struct merge *merge) {
    race_release(&merge->forwarders);
    if (atomic_fetch_sub(&merge->forwarders, 1) != 1) return;
    race_acquire(&merge->forwarders);
    goro_chan_close(&merge->output);
    let_go(merge);
}
GORO_FUNC(end_forwarder, struct merge *);

struct forwarder {
    struct merge *merge;
    void *input; // retained
    void *value;
};

static void forward(void *packed) {
    struct forwarder *self = packed;
    struct merge *merge = self->merge;
    goro_case take[] = {{.op = GORO_RECV, .chan = self->input, .value = self->value},
                        goro_recv_case(goro_ctx_done(merge->taking), NULL)};
    goro_case give[] = {{.op = GORO_SEND, .chan = &merge->output, .value = self->value},
                        goro_recv_case(goro_ctx_done(merge->listening), NULL)};
    while (!goro_ctx_err(merge->taking) && goro_select_array(take, 2) == 0 && take[0].ok) {
        goro_select_array(give, 2);
    }
}

static void drop_forwarder(void *packed) {
    struct forwarder *self = packed;
    goro_object_release(self->input);
    end_forwarder(self->merge);
}

static struct channel *input_at(const void *inputs, size_t index) {
    void *input; // the array's own type is the user's
    memcpy(&input, (const char *)inputs + index * sizeof input, sizeof input);
    return input;
}

static void start_forwarders(struct merge *merge, const void *inputs, size_t count, size_t stride) {
    static const goro_func func = {forward, drop_forwarder, "goro_merge", sizeof(struct forwarder),
                                   alignof(struct forwarder)};
    // The caller counts as one, so that the output is not closed before all have started.
    goro_defer(end_forwarder(merge));
    for (size_t i = 0; i < count; i++) {
        struct forwarder forwarder = {merge, input_at(inputs, i), merge->in_transit + i * stride};
        goro_object_retain(forwarder.input);
        atomic_fetch_add(&merge->forwarders, 1);
        goro_spawn(&func, &forwarder, GORO__SITE);
    }
}

void *goro_chan_merge(goro_ctx *ctx, const void *inputs, size_t count, size_t element_size) {
    for (size_t i = 0; i < count; i++) {
        struct channel *input = input_at(inputs, i);
        if (input && input->element_size != element_size) {
            goro_panic("merge of channels whose elements differ in size");
        }
    }
    // Each step may panic, so what has been made is held by a deferred release until the end.
    goro_ctx *taking = goro_with_cancel(ctx);
    goro_defer_release(taking);
    goro_ctx *listening = goro_with_cancel(NULL);
    goro_defer_release(listening);
    size_t stride = round_up(element_size, CACHE_LINE), size;
    bool fits = !__builtin_mul_overflow(count, stride, &size) && size <= PTRDIFF_MAX / 2;
    struct merge *merge = fits ? malloc(sizeof *merge + size) : NULL;
    if (!merge) goro_panic("out of memory for a merge");
    goro__channel_init(&merge->output, element_size, 0, merge, abandon);
    merge->taking = goro_retain(taking);
    merge->listening = goro_retain(listening);
    atomic_init(&merge->forwarders, 1);
    atomic_init(&merge->holds, 2);
    goro_defer(goro_object_release(&merge->output));
    start_forwarders(merge, inputs, count, stride);
    goro_object_retain(&merge->output);
    return &merge->output;
}
