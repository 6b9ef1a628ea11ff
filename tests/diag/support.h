#ifndef GORO_TESTS_DIAG_SUPPORT_H
#define GORO_TESTS_DIAG_SUPPORT_H

#include "../support/goroutines.h"

#include <stdio.h>
#include <sys/mman.h>

#define NOT_INLINED __attribute__((noinline))

static inline void need_symbols(void) {
#ifndef GORO_SYMBOLIZER
    SKIP("needs libbacktrace");
#endif
}

static inline int new_file(void) {
    int fd = memfd_create("report", MFD_CLOEXEC);
    CHECK(fd >= 0);
    return fd;
}

// Closes the file. The text lasts until the test ends.
static inline const char *text_of(int fd) {
    off_t size = lseek(fd, 0, SEEK_END) + 1;
    CHECK_EQ(ftruncate(fd, size), 0);
    const char *text = mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, fd, 0);
    CHECK(text != MAP_FAILED);
    close(fd);
    return text;
}

static inline const char *dumped_by(int (*dump)(int fd)) {
    int fd = new_file();
    CHECK_EQ(dump(fd), 0);
    return text_of(fd);
}

static inline const char *await_dump(const char *part) {
    const char *text;
    AWAIT(strstr(text = dumped_by(goro_dump), part));
    return text;
}

// From `part` to the next empty line. It lasts until the next call.
static inline const char *paragraph(const char *text, const char *part) {
    static char copy[8192];
    CHECK_CONTAINS(text, part);
    const char *start = strstr(text, part);
    const char *end = strstr(start, "\n\n");
    CHECK(end);
    snprintf(copy, sizeof copy, "%.*s", (int)(end + 1 - start), start);
    return copy;
}

static inline size_t occurrences(const char *text, const char *part) {
    size_t count = 0;
    for (; (text = strstr(text, part)); text++) {
        count++;
    }
    return count;
}

// The fences keep these frames from being lost to tail calls.

enum { RECEIVE_LINE = __LINE__ + 2 };
__attribute__((unused)) static NOT_INLINED void receive_one(chan(int) values) {
    goro_recv(values);
    atomic_signal_fence(memory_order_seq_cst);
}

__attribute__((unused)) static NOT_INLINED void listener(chan(int) values) {
    receive_one(values);
    atomic_signal_fence(memory_order_seq_cst);
}
GORO_FUNC(listener, chan(int));

__attribute__((unused)) static NOT_INLINED void spinner(atomic_int *begun) {
    ++*begun;
    for (volatile int step = 0;; step = !step) {}
}
GORO_FUNC(spinner, atomic_int *);

#endif
