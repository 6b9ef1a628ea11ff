#include "support.h"

static goro_fd source_of(const char *text) {
    struct pair pair = pipe_pair();
    write_text(pair.far, text);
    goro_fd_close(pair.far);
    return pair.near;
}

static void expect_line(goro_reader *reader, const char *text, ssize_t consumed) {
    char *line;
    CHECK_EQ(goro_reader_line(NULL, reader, &line), consumed);
    CHECK_STR(line, text);
}

TEST_ONCE(lines_lose_their_endings_and_the_last_needs_none) {
    char buffer[8];
    goro_reader reader = goro_reader_on(source_of("a\r\n\n1234567\n\r\nb\rc\nlast\r"), buffer, 8);
    expect_line(&reader, "a", 3);
    expect_line(&reader, "", 1);
    expect_line(&reader, "1234567", 8);
    expect_line(&reader, "", 2);
    expect_line(&reader, "b\rc", 4);
    expect_line(&reader, "last\r", 5);
    expect_line(&reader, "", 0);
    expect_line(&reader, "", 0);
}

GORO_FUNC(goro_reader_skip, goro_reader *, size_t);

TEST_ONCE(a_line_longer_than_the_buffer_is_refused_and_can_be_skipped) {
    char buffer[4], *data;
    goro_reader reader = goro_reader_on(source_of("123456\nok\n"), buffer, 4);
    CHECK_EQ(goro_reader_line(NULL, &reader, &data), -EMSGSIZE);
    CHECK_EQ(goro_reader_peek(NULL, &reader, 5, &data), -EMSGSIZE);
    CHECK_EQ(goro_reader_peek(NULL, &reader, 0, &data), 4);
    CHECK(!memcmp(data, "1234", 4));
    CHECK_PANICS(goro_reader_skip(&reader, 5), "more than is buffered");
    goro_reader_skip(&reader, 4);
    expect_line(&reader, "56", 3);
    expect_line(&reader, "ok", 3);
}

TEST_ONCE(an_exact_read_says_how_far_it_got) {
    char buffer[4], out[16] = "";
    size_t got;
    goro_reader reader = goro_reader_on(source_of("0123456789ab"), buffer, 4);
    CHECK_EQ(goro_reader_exact(NULL, &reader, out, 1, NULL), 0);
    CHECK_EQ(goro_reader_exact(NULL, &reader, out, 9, &got), 0);
    CHECK_STR(out, "123456789");
    CHECK_EQ(goro_reader_exact(NULL, &reader, out, 3, &got), -ENODATA);
    CHECK_EQ(got, 2);
}

TEST(a_line_survives_a_timeout_in_its_middle) {
    struct pair pair = tcp_pair();
    char buffer[32], *data;
    goro_reader reader = goro_reader_on(pair.near, buffer, sizeof buffer);
    write_text(pair.far, "first ");
    CHECK_EQ(goro_reader_peek(NULL, &reader, 6, &data), 6);
    CHECK_EQ(goro_reader_line(soon(), &reader, &data), -ETIMEDOUT);
    write_text(pair.far, "half\n");
    expect_line(&reader, "first half", 11);
}

enum { STREAM_SIZE = 40000 };

static void write_in_pieces(goro_fd fd) {
    for (size_t done = 0, size; done < STREAM_SIZE; done += size) {
        size = 1 + test_random_below(300);
        if (size > STREAM_SIZE - done) size = STREAM_SIZE - done;
        CHECK_EQ(goro_write(NULL, fd, patterned + done, size, NULL), 0);
        goro_yield();
    }
    goro_fd_close(fd);
}
GORO_FUNC(write_in_pieces, goro_fd);

// Makes one call at random, and returns how much it consumed, at *data.
static size_t consume(goro_reader *reader, char **data, size_t capacity) {
    size_t size = 1 + test_random_below(2 * capacity), got;
    ssize_t result;
    char delimiter = (char)test_random();
    switch (test_random_below(4)) {
    case 0:
        return (size_t)goro_reader_read(NULL, reader, *data, size);
    case 1:
        result = goro_reader_exact(NULL, reader, *data, size, &got);
        CHECK_EQ(result, got == size ? 0 : -ENODATA);
        return got;
    case 2:
        result = goro_reader_until(NULL, reader, delimiter, data);
        if (result == -EMSGSIZE) return 0;
        CHECK(result > 0 && !memchr(*data, delimiter, (size_t)result - 1));
        return (size_t)result;
    default:
        result = goro_reader_peek(NULL, reader, size / 2, data);
        got = test_random_below((size_t)result + 1);
        goro_reader_skip(reader, got);
        return got;
    }
}

TEST(any_mix_of_calls_yields_the_stream_in_order) {
    struct pair pair = tcp_pair();
    go(write_in_pieces(pair.far));
    size_t capacity = 1 + test_random_below(400);
    char *buffer = malloc(capacity), out[800];
    goro_reader reader = goro_reader_on(pair.near, buffer, capacity);
    for (size_t done = 0, size; done < STREAM_SIZE; done += size) {
        char *data = out;
        size = consume(&reader, &data, capacity);
        CHECK(size <= STREAM_SIZE - done);
        CHECK(!size || !memcmp(data, patterned + done, size));
    }
    CHECK_EQ(goro_reader_read(NULL, &reader, out, 1), 0);
    free(buffer);
}
