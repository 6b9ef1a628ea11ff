#include "platform/os.h"

#include <goro/io.h>

#include <stdlib.h>
#include <sys/mman.h>

// Larger than any UDP datagram. Only the pages that reads reach become resident.
enum { BUFFER_SIZE = 96 * 1024 };

static int pump(goro_ctx *ctx, goro_fd to, goro_fd from, char *buffer, uint64_t *total,
                size_t *reach) {
    for (;;) {
        ssize_t size = goro_read(ctx, from, buffer, BUFFER_SIZE);
        if (size <= 0) return (int)size;
        if ((size_t)size > *reach) *reach = (size_t)size;
        size_t written;
        int error = goro_write(ctx, to, buffer, (size_t)size, &written);
        *total += written;
        if (error) return error;
    }
}

// malloc would keep these pages and hand them to copies that never need them, until every buffer of
// a proxy, free or not, was resident in full.
static void return_pages(char *buffer, size_t reach) {
    uintptr_t page = goro__page_size();
    uintptr_t begin = ((uintptr_t)buffer + page - 1) & -page;
    uintptr_t end = ((uintptr_t)buffer + BUFFER_SIZE) & -page;
    if (reach > page && begin < end) madvise((void *)begin, end - begin, MADV_DONTNEED);
}

int goro_copy(goro_ctx *ctx, goro_fd to, goro_fd from, uint64_t *copied) {
    int saved_errno = errno;
    uint64_t total = 0;
    size_t reach = 0;
    char *buffer = malloc(BUFFER_SIZE);
    int error = buffer ? pump(ctx, to, from, buffer, &total, &reach) : -ENOMEM;
    return_pages(buffer, reach);
    free(buffer);
    if (copied) *copied = total;
    errno = saved_errno;
    return error;
}
