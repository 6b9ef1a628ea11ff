#include "support.h"

// The two ends of one connection through a new proxy.
struct route {
    struct program *proxy;
    goro_fd near, far;
};

static struct route open_route(void) {
    goro_fd listener;
    goro_addr address;
    char text[GORO_ADDR_TEXT_SIZE];
    CHECK_EQ(goro_listen(NULL, "tcp", "127.0.0.1:0", &listener), 0);
    defer(goro_fd_close(listener));
    CHECK_EQ(goro_local_addr(listener, &address), 0);
    struct route route = {.proxy = start_proxy(goro_addr_text(&address, text))};
    route.near = connect_to(route.proxy);
    CHECK_EQ(goro_accept(NULL, listener, &route.far), 0);
    return route;
}

enum { BLOCK_WORDS = 8192 };

// No word of a stream recurs, so a piece that is lost, repeated or moved shows.
static uint64_t word_at(uint64_t seed, size_t index) {
    return (seed + index) * 0x9e3779b97f4a7c15;
}

static void send_stream(goro_fd fd, uint64_t seed, size_t words) {
    uint64_t block[BLOCK_WORDS];
    for (size_t sent = 0; sent < words;) {
        size_t count = 1 + test_random_below(BLOCK_WORDS);
        if (count > words - sent) count = words - sent;
        for (size_t i = 0; i < count; i++) {
            block[i] = word_at(seed, sent++);
        }
        CHECK_EQ(goro_write(NULL, fd, block, count * sizeof *block, NULL), 0);
    }
    CHECK_EQ(goro_close_write(fd), 0);
}
GORO_FUNC(send_stream, goro_fd, uint64_t, size_t);

static void check_stream(goro_fd fd, uint64_t seed, size_t words) {
    uint64_t block[BLOCK_WORDS];
    goro_reader reader = goro_reader_on(fd, &(char){0}, 1);
    size_t checked = 0;
    for (size_t size = 1; size;) {
        int error = goro_reader_exact(NULL, &reader, block, sizeof block, &size);
        CHECK(error == 0 || error == -ENODATA);
        CHECK_EQ(size % sizeof *block, 0);
        for (size_t i = 0; i < size / sizeof *block; i++) {
            CHECK_EQ(block[i], word_at(seed, checked++));
        }
    }
    CHECK_EQ(checked, words);
}
GORO_FUNC(check_stream, goro_fd, uint64_t, size_t);

// PROXY_MEGABYTES=1024 is the long form.
TEST(data_crosses_the_proxy_unchanged_in_both_directions_at_once) {
    size_t megabytes = setting("PROXY_MEGABYTES", 16), words = megabytes * MIB / sizeof(uint64_t);
    struct route route = open_route();
    uint64_t there = test_random(), back = test_random();
    goro_wg streams = {0};
    goro_wg_go(&streams, send_stream(route.near, there, words));
    goro_wg_go(&streams, check_stream(route.far, there, words));
    goro_wg_go(&streams, send_stream(route.far, back, words));
    goro_wg_go(&streams, check_stream(route.near, back, words));
    goro_wg_wait(&streams);
    printf("%zu MiB crossed each way\n", megabytes);
    stop_server(route.proxy);
}

TEST_ONCE(a_half_close_passes_through_the_proxy_from_either_side) {
    for (int side = 0; side < 2; side++) {
        struct route route = open_route();
        goro_fd asker = side ? route.far : route.near, teller = side ? route.near : route.far;
        send_text(asker, "question");
        CHECK_EQ(goro_close_write(asker), 0);
        CHECK_STR(read_to_end(teller), "question");
        send_text(teller, "answer");
        goro_fd_close(teller);
        CHECK_STR(read_to_end(asker), "answer");
        stop_server(route.proxy);
    }
}

TEST_ONCE(a_reset_passes_through_the_proxy_from_either_side) {
    for (int side = 0; side < 2; side++) {
        struct route route = open_route();
        send_text(route.far, "joined");
        expect_text(route.near, "joined");
        reset_connection(side ? route.far : route.near);
        CHECK_EQ(goro_read(NULL, side ? route.near : route.far, &(char){0}, 1), -ECONNRESET);
        stop_server(route.proxy);
    }
}

TEST_ONCE(a_target_that_refuses_resets_the_proxys_client) {
    struct program *proxy = start_proxy(reserve_address());
    goro_fd fd;
    ssize_t result = goro_dial(NULL, "tcp", proxy->address, &fd);
    if (result == 0) result = goro_read(NULL, fd, &(char){0}, 1);
    CHECK_EQ(result, -ECONNRESET);
    CHECK_CONTAINS(stop_server(proxy), "Connection refused");
}

TEST_ONCE(redis_benchmark_runs_through_the_proxy) {
    struct program *redis = start_redis(), *proxy = start_proxy(redis->address);
    const char *report =
        output_of(WORDS("redis-benchmark", "-h", "127.0.0.1", "-p", proxy->port, "--csv", "-n",
                        "1000", "-c", "50", "-d", "2000", "-t", "ping,set,get,incr,lpush,lpop"));
    CHECK_CONTAINS(report, "\"LPOP\"");
    if (strcasestr(report, "error") || strcasestr(report, "warning")) FAIL("%s", report);
    goro_fd direct = connect_to(redis);
    send_text(direct, "GET counter:__rand_int__\r\n");
    expect_text(direct, "$4\r\n1000\r\n");
    CHECK_STR(stop_server(proxy), "stopping\n");
    stop_server(redis);
}
