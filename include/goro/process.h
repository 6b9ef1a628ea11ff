// Signals and child processes.
//
// goro handles a signal while a channel or context asks for it, and then puts back the disposition
// that it found. The calls return 0; -EINVAL for a signal that cannot be caught, reports a fault
// (SIGSEGV, SIGBUS, SIGFPE, SIGILL) or is the runtime's own; or another negative errno value. On
// failure they store NULL.
#ifndef GORO_PROCESS_H
#define GORO_PROCESS_H

#include <goro/chan.h>

#include <sys/types.h>

GORO_BEGIN_DECLS

// The function under goro_signal_chan. `chan` is the address of a pointer, and 0 ends the list.
GORO_API int goro_signal_chan_list(void *chan, const int *list);

// The function under goro_signal_ctx. 0 ends the list.
GORO_API int goro_signal_ctx_list(goro_ctx *parent, goro_ctx **ctx, const int *list);

// Waits until the child has ended, reaps it, stores its status as waitpid(2) does unless `status`
// is NULL, and returns 0. Returns -ECHILD if `child` is not a child that is still to be reaped, or
// goro_ctx_err(ctx), which leaves the child as it is. It does not use SIGCHLD.
GORO_API int goro_wait_child(goro_ctx *ctx, pid_t child, int *status);

GORO_END_DECLS

// goro_signal_chan(&c, SIGHUP, SIGTERM) stores a new goro_recv_chan(int) that receives the number
// of each of those signals as it arrives. The caller owns one reference, and releasing the last
// ends the delivery. A signal that is already in the channel is not added again, so a flood of one
// never crowds out another.
#define goro_signal_chan(chan, ...) \
    ({ \
        _Static_assert(GORO__SAME(__typeof__(chan), goro_recv_chan(int) *), \
                       "goro: signals need the address of a recv_chan(int)"); \
        goro_signal_chan_list(chan, (const int[]){__VA_ARGS__, 0}); \
    })

// goro_signal_ctx(parent, &ctx, SIGINT, SIGTERM) stores a new child of `parent` that the first of
// those signals cancels. Once it is cancelled, for any reason, it stops asking for them, so a
// second Ctrl-C ends the program. Finish with goro_ctx_end.
#define goro_signal_ctx(parent, ctx, ...) \
    goro_signal_ctx_list(parent, ctx, (const int[]){__VA_ARGS__, 0})

#endif
