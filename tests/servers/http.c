#include "support.h"

#include <sys/resource.h>

#define TIMEOUT_MS "50"
#define TIMEOUT (50 * GORO_MS)

static const char *answer_to(const struct program *server, const char *request) {
    goro_fd fd = connect_to(server);
    defer(goro_fd_close(fd));
    send_text(fd, request);
    CHECK_EQ(goro_close_write(fd), 0);
    return read_to_end(fd);
}

TEST_ONCE(curl_makes_several_requests_on_one_connection) {
    struct program *server = start_http_server(NULL);
    const char *url = format("http://%s/", server->address);
    CHECK_STR(output_of(WORDS("curl", "-q", "-sS", "-w", "%{http_code} %{num_connects}\n", url,
                              format("%s?query", url), format("%smissing", url))),
              "Hello, world!\n200 1\nHello, world!\n200 0\n404 0\n");
    stop_server(server);
}

TEST_ONCE(wrk_meets_no_error) {
    struct program *server = start_http_server(NULL);
    const char *report = output_of(WORDS("wrk", "-t1", "-c50", "-d1s", "--timeout=50s",
                                         format("http://%s/", server->address)));
    CHECK_CONTAINS(report, "requests in");
    if (strstr(report, " 0 requests") || strstr(report, "errors") || strstr(report, "Non-2xx")) {
        FAIL("%s", report);
    }
    stop_server(server);
}

TEST(pipelined_requests_are_answered_in_order_however_they_are_cut) {
    static const char *const exchanges[][2] = {
        {GET, GREETING},
        {"HEAD /bytes/1234567 HTTP/1.1\r\n\r\n", OK_HEAD "1234567\r\n\r\n"},
        {"GET /bytes/0?/ HTTP/1.1\r\n\r\n", OK_HEAD "0\r\n\r\n"},
        {"HEAD / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n",
         OK_HEAD "14\r\nConnection: keep-alive\r\n\r\n"},
        {"GET / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nGET\r\n0\r\n\r\n", GREETING},
        {"POST / HTTP/1.1\r\nContent-Length: 4\r\n\r\nGET ",
         "HTTP/1.1 405 Method Not Allowed\r\nAllow: GET, HEAD\r\nContent-Type: text/plain\r\n"
         "Content-Length: 0\r\n\r\n"},
    };
    char requests[32 * 1024], answers[32 * 1024], *request = requests, *answer = answers;
    for (int i = 0; i < 200; i++) {
        size_t chosen = test_random_below(LENGTH(exchanges));
        request = stpcpy(request, exchanges[chosen][0]);
        answer = stpcpy(answer, exchanges[chosen][1]);
    }
    struct program *server = start_http_server(NULL);
    CHECK_STR(answer_to(server, requests), answers);

    goro_fd fd = connect_to(server);
    for (const char *rest = requests; *rest;) {
        size_t size = strnlen(rest, 1 + test_random_below(60));
        CHECK_EQ(goro_write(NULL, fd, rest, size, NULL), 0);
        rest += size;
        goro_sleep(GORO_US);
    }
    expect_text(fd, answers);
    stop_server(server);
}

TEST_ONCE(nothing_is_answered_after_a_request_that_closes) {
    struct program *server = start_http_server(NULL);
    CHECK_STR(answer_to(server, "GET / HTTP/1.1\r\nConnection: close\r\n\r\n" GET), LAST_GREETING);
    CHECK_STR(answer_to(server, "GET / HTTP/1.0\r\n\r\n" GET), LAST_GREETING);
    CHECK_STR(answer_to(server, "GET / HTTP/1.1\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n" GET),
              LAST_GREETING);
    stop_server(server);
}

TEST_ONCE(a_bad_request_gets_one_refusal_that_is_not_lost_to_a_reset) {
    const char *const cases[][2] = {
        {"nonsense\r\n\r\n", "HTTP/1.1 400"},
        {"GET / HTTP/1.1\r\nContent-Length: x\r\n\r\n", "HTTP/1.1 400"},
        {"GET / HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
         "HTTP/1.1 400"},
        {format("GET /%0300d HTTP/1.1\r\n\r\n", 0), "HTTP/1.1 414"},
        {format("GET / HTTP/1.1\r\nBig: %08200d\r\n\r\n", 0), "HTTP/1.1 431"},
        {format("GET / HTTP/1.1\r\nBig: %01000000d\r\n\r\n", 0), "HTTP/1.1 431"},
    };
    struct program *server = start_http_server(NULL);
    for (size_t i = 0; i < LENGTH(cases); i++) {
        const char *answer = answer_to(server, format("%s" GET, cases[i][0]));
        CHECK_CONTAINS(answer, cases[i][1]);
        CHECK_EQ(occurrences(answer, "HTTP/"), 1);
    }
    CHECK_STR(answer_to(server, format("GET / HTTP/1.1\r\nBig: %08000d\r\n\r\n", 0)), GREETING);
    CHECK_CONTAINS(answer_to(server, "GET /bytes/-1 HTTP/1.1\r\n\r\n"), "HTTP/1.1 404");
    CHECK_CONTAINS(answer_to(server, GET "?"), GREETING "HTTP/1.1 400");
    stop_server(server);
}

TEST_ONCE(damaged_requests_do_the_server_no_harm) {
    struct program *server = start_http_server(NULL);
    for (int i = 0; i < 200; i++) {
        char request[] = "GET /?a=b HTTP/1.1\r\nHost: test\r\nContent-Length: 2\r\n\r\nab" GET;
        for (int damage = 0; damage < 2; damage++) {
            request[test_random_below(sizeof request - 1)] = (char)test_random();
        }
        const char *answer = answer_to(server, request);
        CHECK(!*answer || strncmp(answer, "HTTP/1.1 ", 9) == 0);
    }
    CHECK_STR(answer_to(server, GET), GREETING);
    stop_server(server);
}

TEST(a_silent_client_is_dropped_but_never_early) {
    struct program *server = start_http_server(TIMEOUT_MS);
    int64_t start = goro_now();
    CHECK_STR(read_to_end(connect_to(server)), "");
    CHECK(goro_now() - start >= TIMEOUT);
    stop_server(server);
}

TEST_ONCE(trickling_a_header_does_not_put_off_the_timeout) {
    struct program *server = start_http_server(TIMEOUT_MS);
    goro_fd fd = connect_to(server);
    const char *text = "GET / HTTP/1.1\r\nSlow: ";
    for (size_t sent = 0; goro_write(NULL, fd, text, strlen(text), NULL) == 0; text = "a") {
        CHECK(++sent < 8000); // or it was the limit on size that ended it
        goro_sleep(TIMEOUT / 20);
    }
    stop_server(server);
}

TEST_ONCE(a_client_that_never_reads_is_dropped) {
    struct program *server = start_http_server(TIMEOUT_MS);
    goro_fd fd = connect_to(server);
    while (goro_write(NULL, fd, GET GET GET GET, 4 * strlen(GET), NULL) == 0 &&
           goro_write(NULL, fd, "GET /bytes/1000000000 HTTP/1.1\r\n\r\n", 34, NULL) == 0) {
        goro_sleep(GORO_MS);
    }
    stop_server(server);
}

TEST(shutdown_closes_idle_connections_and_finishes_begun_requests) {
    struct program *server = start_http_server("3600000");
    goro_fd idle = connect_to(server), busy = connect_to(server);
    send_text(idle, GET);
    expect_text(idle, GREETING);
    send_text(busy, GET "GET / HT");
    expect_text(busy, GREETING);

    CHECK_EQ(kill(server->pid, SIGINT), 0);
    CHECK_STR(next_output(server), "stopping");
    CHECK_STR(read_to_end(idle), "");
    send_text(busy, "TP/1.1\r\n\r\n");
    CHECK_STR(read_to_end(busy), LAST_GREETING);
    goro_fd_close(busy);
    CHECK_EQ(finish(server).status, 0);
}

TEST_ONCE(a_second_signal_does_not_wait_for_clients) {
    struct program *server = start_http_server(NULL);
    goro_fd busy = connect_to(server);
    send_text(busy, GET "GET / HT");
    expect_text(busy, GREETING);
    CHECK_EQ(kill(server->pid, SIGTERM), 0);
    CHECK_STR(next_output(server), "stopping");
    CHECK_EQ(kill(server->pid, SIGTERM), 0);
    CHECK_EQ(finish(server).status, 128 + SIGTERM);
}

TEST(a_server_out_of_descriptors_rests_and_then_serves_everybody) {
    enum { ROOM = 4, CLIENTS = 24 };
    struct program *server = start_http_server(NULL);
    rlim_t limit = lasting_descriptors(server->pid) + ROOM;
    CHECK_EQ(prlimit(server->pid, RLIMIT_NOFILE, &(struct rlimit){limit, limit}, NULL), 0);
    goro_fd clients[CLIENTS];
    for (int i = 0; i < CLIENTS; i++) {
        clients[i] = connect_to(server);
        send_text(clients[i], GET);
    }
    while (lasting_descriptors(server->pid) < limit) {
        goro_sleep(GORO_MS);
    }

    // Load on the machine can only lower the server's share, so this is no test of speed.
    clockid_t cpu;
    CHECK_EQ(clock_getcpuclockid(server->pid, &cpu), 0);
    int64_t used = read_clock(cpu), start = goro_now();
    goro_sleep(100 * GORO_MS);
    CHECK(read_clock(cpu) - used < (goro_now() - start) / 4);

    for (int i = 0; i < CLIENTS; i++) {
        expect_text(clients[i], GREETING);
        goro_fd_close(clients[i]);
    }
    stop_server(server);
}

TEST_ONCE(a_bad_or_taken_port_is_reported) {
    struct program *server = start_http_server(NULL);
    const char *const cases[][2] = {
        {"65536", "usage"}, {"-1", "usage"}, {"", "usage"}, {server->port, "already in use"}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct outcome outcome =
            finish(start_program(WORDS(EXAMPLE("http_server"), cases[i][0]), NULL));
        CHECK(outcome.status == 1 || outcome.status == 2);
        CHECK_CONTAINS(outcome.output, cases[i][1]);
    }
    stop_server(server);
}
