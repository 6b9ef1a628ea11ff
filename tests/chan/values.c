// What goes through a channel, and in which order.
#include "../support/goroutines.h"

static void count_to(send_chan(int) out, int limit) {
    for (int i = 0; i < limit; i++) {
        goro_send(out, i);
    }
    goro_close(out);
}
GORO_FUNC(count_to, send_chan(int), int);

TEST(values_arrive_in_order_at_any_capacity) {
    static const int capacities[] = {0, 1, 2, 3, 7, 64, 1000};
    for (size_t i = 0; i < LENGTH(capacities); i++) {
        chan(int) numbers = goro_make(int, capacities[i]);
        goro_defer_release(numbers);
        go(count_to(numbers, 3000));
        int expected = 0;
        goro_range(n, numbers) {
            CHECK_EQ(n, expected++);
        }
        CHECK_EQ(expected, 3000);
    }
}

TEST_ONCE(len_and_cap_describe_the_buffer) {
    chan(int) c = goro_make(int, 3);
    goro_defer_release(c);
    recv_chan(int) in = c;
    send_chan(int) out = c;
    for (int i = 0; i < 3; i++) {
        CHECK_EQ(goro_len(in), i);
        goro_send(out, i);
    }
    CHECK_EQ(goro_len(out), 3);
    CHECK_EQ(goro_recv(in), 0);
    CHECK_EQ(goro_len(c), 2);
    CHECK_EQ(goro_cap(in), 3);
    CHECK_EQ(goro_cap(out), 3);
}

TEST_ONCE(the_nil_channel_has_no_len_or_cap) {
    chan(int) nil = NULL;
    CHECK_EQ(goro_len(nil), 0);
    CHECK_EQ(goro_cap(nil), 0);
}

TEST_ONCE(a_receive_may_discard_its_value) {
    chan(int) c = goro_make(int, 1);
    goro_defer_release(c);
    go(count_to(c, 3));
    CHECK(goro_recv_ok(c, NULL));
    CHECK_EQ(goro_recv(c), 1);
    CHECK(goro_recv_ok(c, NULL));
    CHECK(!goro_recv_ok(c, NULL));
}

TEST_ONCE(range_obeys_break_and_continue) {
    chan(int) c = goro_make(int, 10);
    goro_defer_release(c);
    count_to(c, 10);
    int sum = 0;
    goro_range(n, c) {
        if (n == 2) continue;
        if (n == 5) break;
        sum += n;
    }
    CHECK_EQ(sum, 1 + 3 + 4);
    CHECK_EQ(goro_recv(c), 6);
}

TEST_ONCE(operands_are_evaluated_once) {
    chan(int) c = goro_make(int, 1);
    goro_defer_release(c);
    int channels = 0, values = 0, out[2] = {-1, -1};
    goro_send((channels++, c), values++);
    goro_recv_ok((channels++, c), &out[values++]);
    goro_close((channels++, c));
    goro_range(n, (channels++, c)) {
        FAIL("received %d from a drained channel", n);
    }
    CHECK_EQ(channels, 4);
    CHECK_EQ(values, 2);
    CHECK_EQ(out[1], 0);
}

TEST_ONCE(empty_elements_are_counted_without_storage) {
    chan(goro_unit) tokens = goro_make(goro_unit, PTRDIFF_MAX);
    goro_defer_release(tokens);
    for (int i = 0; i < 1000; i++) {
        notify(tokens);
    }
    CHECK_EQ(goro_len(tokens), 1000);
    CHECK_EQ(goro_cap(tokens), PTRDIFF_MAX);
    await_notices(tokens, 1000);
    CHECK_EQ(goro_len(tokens), 0);
}

enum { LARGEST = 5000, MESSAGES = 20, UNTOUCHED = 0xee };

static unsigned char pattern(size_t message, size_t offset) {
    return (unsigned char)(message * 31 + offset + 1);
}

static void send_patterns(void *channel, size_t size) {
    unsigned char bytes[LARGEST];
    for (size_t message = 0; message < MESSAGES; message++) {
        for (size_t i = 0; i < size; i++) {
            bytes[i] = pattern(message, i);
        }
        goro_chan_send(channel, bytes);
    }
    goro_chan_close(channel);
    goro_object_release(channel);
}
GORO_FUNC(send_patterns, void *, size_t);

static void check_element_size(size_t size, ptrdiff_t capacity) {
    void *channel = goro_chan_new(size, 1, capacity);
    goro_object_retain(channel);
    go(send_patterns(channel, size));
    for (size_t message = 0; message <= MESSAGES; message++) {
        unsigned char bytes[LARGEST + 2];
        memset(bytes, UNTOUCHED, size + 2);
        bool open = message < MESSAGES;
        CHECK_EQ(goro_chan_recv(channel, bytes + 1), open);
        for (size_t i = 0; i < size; i++) {
            CHECK_EQ(bytes[i + 1], open ? pattern(message, i) : 0);
        }
        CHECK_EQ(bytes[0], UNTOUCHED);
        CHECK_EQ(bytes[size + 1], UNTOUCHED);
    }
    goro_object_release(channel);
}

TEST(elements_of_any_size_are_copied_exactly) {
    for (ptrdiff_t capacity = 0; capacity <= 3; capacity += 3) {
        for (size_t size = 0; size <= 40; size++) {
            check_element_size(size, capacity);
        }
        check_element_size(test_random_below(LARGEST), capacity);
    }
}

TEST_ONCE(overaligned_elements_survive_the_buffer) {
    typedef struct {
        _Alignas(256) long first;
        long last;
    } wide;
    chan(wide) c = goro_make(wide, 3);
    goro_defer_release(c);
    for (long i = 0; i < 10; i++) {
        wide value = {i, -i};
        goro_send(c, value);
        CHECK(goro_recv_ok(c, &value));
        CHECK(value.first == i && value.last == -i);
    }
}

static void make_longs(ptrdiff_t capacity) {
    goro_release(goro_make(long, capacity));
}
GORO_FUNC(make_longs, ptrdiff_t);

TEST_ONCE(a_negative_or_overflowing_capacity_panics) {
    CHECK_PANICS(make_longs(-1), "size out of range");
    CHECK_PANICS(make_longs(PTRDIFF_MIN), "size out of range");
    CHECK_PANICS(make_longs(PTRDIFF_MAX), "size out of range");
    // Times eight, this wraps round to eight bytes.
    CHECK_PANICS(make_longs(((ptrdiff_t)1 << 61) + 1), "size out of range");
}

static void add_under_token(chan(goro_unit) token, long *total, send_chan(goro_unit) done) {
    for (int i = 0; i < 2000; i++) {
        notify(token);
        long before = *total;
        if (i % 16 == 0) goro_yield();
        *total = before + 1;
        goro_recv(token);
    }
    notify(done);
}
GORO_FUNC(add_under_token, chan(goro_unit), long *, send_chan(goro_unit));

TEST(a_receive_happens_before_the_send_that_takes_its_slot) {
    chan(goro_unit) token = goro_make(goro_unit, 1);
    goro_defer_release(token);
    chan(goro_unit) done = goro_make(goro_unit, 0);
    goro_defer_release(done);
    long total = 0;
    for (int i = 0; i < 8; i++) {
        go(add_under_token(token, &total, done));
    }
    await_notices(done, 8);
    CHECK_EQ(total, 8 * 2000);
}

static void write_then_receive(recv_chan(goro_unit) c, int *shared, int value) {
    *shared = value;
    goro_recv(c);
}
GORO_FUNC(write_then_receive, recv_chan(goro_unit), int *, int);

TEST(an_unbuffered_receive_happens_before_its_send_completes) {
    chan(goro_unit) c = goro_make(goro_unit, 0);
    goro_defer_release(c);
    int shared = -1;
    for (int i = 0; i < 2000; i++) {
        go(write_then_receive(c, &shared, i));
        notify(c);
        CHECK_EQ(shared, i);
    }
}
