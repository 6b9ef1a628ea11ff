#include "io/epoll.h"
#include "io/operation.h"
#include "platform/direct_call.h"
#include "platform/sanitizer.h"

#include <goro/context.h>
#include <goro/net.h>

#include <poll.h>
#include <sys/syscall.h>

// Below the kernel's own limit, which would make a full read look short.
enum { LARGEST_READ = 1 << 30 };

// A short read of a TCP socket has emptied it, so the next read can wait for an event without first
// trying. The exceptions are the end of the input, an error and urgent data, which a read stops
// short of. Each of those shows in an event: if that was delivered already it has cleared
// short_read_drains, and if not it will wake the next read.
//
// The rule is not used for datagrams and terminals, which come a message at a time; for Unix
// sockets, whose reads stop at passed descriptors and credentials; or for sockets that the program
// has had its hands on, where the kernel may be splitting TLS records.
static long read_once(struct operation *op, void *buffer, size_t size, goro_addr *from) {
    const struct nature *nature = op->nature;
    if (unlikely(nature->kind != KIND_SOCKET) && !from) {
        return operation_call(op, SYS_read, (long)buffer, (long)size, 0);
    }
    if (from) from->length = sizeof from->storage;
    long result = direct_call(SYS_recvfrom, nature->number, (long)buffer, (long)size, MSG_DONTWAIT,
                              from ? (long)&from->storage : 0, from ? (long)&from->length : 0);
    if (result > 0 && (size_t)result < size) op->left = LEFT_SHORT_READ;
    // At the mark of urgent data, a pending signal makes the kernel say EAGAIN with data waiting.
    if (result == -EAGAIN && unlikely(load_relaxed(&op->descriptor->had_urgent_data)) &&
        goro__events_now(nature->number, POLLIN) & POLLIN) {
        return -EINTR;
    }
    return result;
}

static int read_nothing(goro_ctx *ctx, goro_fd fd) {
    struct descriptor *d = goro__descriptor_hold(fd);
    if (!d) return -EBADF;
    goro__descriptor_release(d);
    return goro_ctx_err(ctx);
}

ssize_t goro_read_from(goro_ctx *ctx, goro_fd fd, void *buffer, size_t size, goro_addr *from) {
    if (from) *from = (goro_addr){0};
    if (unlikely(size == 0)) return read_nothing(ctx, fd);
    if (unlikely(size > LARGEST_READ)) size = LARGEST_READ;
    struct operation op;
    long result = goro__operation_begin(&op, ctx, fd, READING);
    if (unlikely(result)) return result;
    do {
        result = read_once(&op, buffer, size, from);
    } while (operation_again(&op, &result));
    goro__operation_end(&op);
    if (tool_is_attached() && result > 0) goro__check_buffer(CALLER, buffer, (size_t)result, true);
    return result;
}

ssize_t goro_read(goro_ctx *ctx, goro_fd fd, void *buffer, size_t size) {
    return goro_read_from(ctx, fd, buffer, size, NULL);
}
