// The goro_ spellings of what the other tests write with <goro/keywords.h>.
#include "harness.h"

enum choice { RECEIVED, SENT, CANCELLED, NOTHING };

static enum choice choose(goro_ctx *ctx, goro_recv_chan(int) in, goro_send_chan(int) out) {
    goro_select {
        goro_on_recv(in) {
            return RECEIVED;
        }
        goro_on_send(out, 1) {
            return SENT;
        }
        goro_on_done(ctx) {
            return CANCELLED;
        }
        goro_on_default {
            return NOTHING;
        }
    } goro_end;
}

TEST_ONCE(each_kind_of_case_has_a_long_name) {
    goro_chan(int) slot = goro_make(int, 1);
    goro_defer_release(slot);
    goro_ctx *ctx = goro_with_cancel(NULL);
    goro_defer(goro_ctx_end(ctx));
    CHECK_EQ(choose(ctx, slot, slot), SENT);
    CHECK_EQ(choose(ctx, slot, slot), RECEIVED);
    CHECK_EQ(choose(ctx, slot, NULL), NOTHING);
    goro_ctx_cancel(ctx);
    CHECK_EQ(choose(ctx, slot, NULL), CANCELLED);
}
