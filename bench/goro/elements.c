// Elements of other sizes than a word, through the plain functions and through the macros.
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
ROW(element_24, elements, "buffered, 24-byte elements", .settings = "size=24",
    .vary = "size=1,4,8,64,4096 capacity=0");
ROW(element_512, elements, "buffered, 512-byte elements", .settings = "n=1000000 size=512",
    .vary = "capacity=0,100000");

#define DEFINE_PASS(size) \
    typedef struct { \
        unsigned char bytes[size]; \
    } element_##size; \
    static void send_##size(void *channel) { \
        element_##size element = {0}; \
        for (size_t i = 0, n = parameter("n"); i < n; i++) { \
            element.bytes[(size)-1] = (unsigned char)i; \
            goro_send((chan(element_##size))channel, element); \
        } \
        goro_chan_close(channel); \
    } \
    static size_t pass_##size(void) { \
        chan(element_##size) channel = goro_make(element_##size, parameter("capacity")); \
        goro_defer_release(channel); \
        goro_wg sender = {0}; \
        launch(&sender, false, send_##size, channel); \
        size_t intact = 0; \
        goro_range(element, channel) { \
            intact += element.bytes[(size)-1] == (unsigned char)intact; \
        } \
        goro_wg_wait(&sender); \
        return intact; \
    }
DEFINE_PASS(1)
DEFINE_PASS(24)
DEFINE_PASS(512)
DEFINE_PASS(4096)

WORKLOAD(typed_elements, "n=2000000 capacity=128 size=24") {
    size_t n = parameter("n"), size = parameter("size"), intact = 0;
    start();
    switch (size) {
    case 1:
        intact = pass_1();
        break;
    case 24:
        intact = pass_24();
        break;
    case 512:
        intact = pass_512();
        break;
    case 4096:
        intact = pass_4096();
        break;
    default:
        fail("there is no element of %zu bytes", size);
    }
    finish(n);
    expect(intact, n);
}
ROW(element_typed, typed_elements, "buffered, a 24-byte struct through the macros",
    .vary = "size=1,512,4096 capacity=0");
