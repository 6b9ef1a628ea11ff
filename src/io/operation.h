// One call's turn at reading or writing. Everything here is called outside the door.
//
//     error = goro__operation_begin(&op, ctx, fd, READING);      on failure there is nothing to end
//     do { result = a system call; } while (operation_again(&op, &result));
//     goro__operation_end(&op);
//
// Events are edges, so none may be lost. The call clears the side's `ready` before each system
// call; an event that comes after that sets it again, or wakes the call. At its end the call sets
// `ready` itself, unless it knows that it has left nothing.
#ifndef GORO_IO_OPERATION_H
#define GORO_IO_OPERATION_H

#include "io/descriptor.h"
#include "platform/direct_call.h"

struct operation {
    goro_ctx *ctx;
    struct descriptor *descriptor;
    const struct nature *nature;
    enum direction direction;
    enum {
        LEFT_MORE,       // as far as anyone knows
        LEFT_NOTHING,    // the last system call said EAGAIN
        LEFT_SHORT_READ, // nothing, if the record's short_read_drains still holds
    } left;
};

// Waits for the turn, and then until a system call is worth making. Returns 0, -EBADF or the
// context's error.
int goro__operation_begin(struct operation *op, goro_ctx *ctx, goro_fd fd,
                          enum direction direction);

// After EAGAIN, waits until another try is worth making. Returns as above.
int goro__operation_wait(struct operation *op);

// Returns as above, without waiting.
int goro__operation_check(const struct operation *op);

void goro__operation_end(struct operation *op);

// For a descriptor that may block: makes the system call if that is ready, or returns -EAGAIN.
long goro__operation_call_blocking(const struct operation *op, long number, long a, long b, long c);

// Makes a system call that takes no flag against waiting.
static ALWAYS_INLINE long operation_call(const struct operation *op, long number, long a, long b,
                                         long c) {
    if (op->nature->may_block) return goro__operation_call_blocking(op, number, a, b, c);
    return direct_call(number, op->nature->transfer_number, a, b, c, 0, 0);
}

// Says whether to repeat the system call that gave *result, having waited if need be. If the wait
// fails, that becomes the result.
static inline bool operation_again(struct operation *op, long *result) {
    if (likely(*result != -EAGAIN && *result != -EINTR)) return false;
    *result = *result == -EINTR ? goro__operation_check(op) : goro__operation_wait(op);
    return *result == 0;
}

#endif
