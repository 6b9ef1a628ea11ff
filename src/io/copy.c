#include <goro/io.h>

#include <stdlib.h>

// Larger than any UDP datagram. Only the pages that reads reach become resident.
enum { BUFFER_SIZE = 96 * 1024 };

static int pump(goro_ctx *ctx, goro_fd to, goro_fd from, char *buffer, uint64_t *total) {
    for (;;) {
        ssize_t size = goro_read(ctx, from, buffer, BUFFER_SIZE);
        if (size <= 0) return (int)size;
        size_t written;
        int error = goro_write(ctx, to, buffer, (size_t)size, &written);
        *total += written;
        if (error) return error;
    }
}

int goro_copy(goro_ctx *ctx, goro_fd to, goro_fd from, uint64_t *copied) {
    int saved_errno = errno;
    uint64_t total = 0;
    char *buffer = malloc(BUFFER_SIZE);
    int error = buffer ? pump(ctx, to, from, buffer, &total) : -ENOMEM;
    free(buffer);
    if (copied) *copied = total;
    errno = saved_errno;
    return error;
}
