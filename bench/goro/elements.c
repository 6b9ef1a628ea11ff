// Elements of other sizes than a word, through the plain functions.
#include "harness.h"

enum { MAX_SIZE = 4096 };

static void send_elements(void *channel, size_t n, size_t size) {
    unsigned char element[MAX_SIZE] = {0};
    for (size_t i = 0; i < n; i++) {
        if (size > 0) element[size - 1] = (unsigned char)i;
        goro_chan_send(channel, element);
    }
    goro_chan_close(channel);
}
GORO_FUNC(send_elements, void *, size_t, size_t);

WORKLOAD(elements, "n=2000000 capacity=128 size=8") {
    size_t n = parameter("n"), size = parameter("size"), intact = 0;
    if (size > MAX_SIZE) fail("size is at most %d", MAX_SIZE);
    unsigned char element[MAX_SIZE];
    start();
    void *channel = goro_chan_new(size, 1, (ptrdiff_t)parameter("capacity"));
    go(send_elements(channel, n, size));
    while (goro_chan_recv(channel, element)) {
        intact += size == 0 || element[size - 1] == (unsigned char)intact;
    }
    finish(n);
    expect(intact, n);
    goro_object_release(channel);
}
ROW(element_0, elements, "buffered, empty elements", .settings = "size=0");
ROW(element_24, elements, "buffered, 24-byte elements", .settings = "size=24");
ROW(element_512, elements, "buffered, 512-byte elements", .settings = "n=1000000 size=512");
