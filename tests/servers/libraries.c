// Other people's code runs, unchanged, on a goroutine's default stack. OpenSSL does so in tls.c.
#include "support.h"

#include <float.h>
#include <netdb.h>

static void use_libc(void) {
    struct addrinfo *found;
    CHECK_EQ(getaddrinfo("localhost", "80", &(struct addrinfo){.ai_family = AF_INET}, &found), 0);
    freeaddrinfo(found);

    // The deepest that fprintf goes: an unbuffered stream, and a number with thousands of digits.
    FILE *sink = fopen("/dev/null", "w");
    CHECK(sink && setvbuf(sink, NULL, _IONBF, 0) == 0);
    CHECK_EQ(fprintf(sink, "%.9000Lf", LDBL_MAX), LDBL_MAX_10_EXP + 2 + 9000);
    CHECK_EQ(fclose(sink), 0);
}
GORO_FUNC(use_libc);

TEST(getaddrinfo_and_fprintf_run_on_the_default_stack) {
    goro_wg callers = {0};
    for (int i = 0; i < 20; i++) {
        goro_wg_go(&callers, use_libc());
    }
    goro_wg_wait(&callers);
}

TEST(many_goroutines_use_libcurl) {
    enum { URLS = 150 };
    NEED_EXAMPLE(HAS_CURL_FETCH);
    struct program *server = start_http_server(NULL);
    const char *words[URLS + 2] = {EXAMPLE("curl_fetch")};
    for (int i = 1; i <= URLS; i++) {
        words[i] = format("http://%s/bytes/%d", server->address, i * 100);
    }
    const char *output = output_of(words);
    CHECK_EQ(occurrences(output, "\n"), URLS);
    for (int i = 1; i <= URLS; i++) {
        CHECK_CONTAINS(output, format("200 %d %s\n", i * 100, words[i]));
    }
    stop_server(server);
}

TEST_ONCE(a_failed_fetch_cancels_one_that_would_never_end) {
    NEED_EXAMPLE(HAS_CURL_FETCH);
    struct program *server = start_http_server(NULL);
    const char *endless = format("http://%s/bytes/1000000000000", server->address);
    const char *refused = format("http://%s/", reserve_address());
    struct outcome outcome =
        finish(start_program(WORDS(EXAMPLE("curl_fetch"), endless, refused), NULL));
    CHECK_EQ(outcome.status, 1);
    CHECK_CONTAINS(outcome.output, refused);
    CHECK_EQ(occurrences(outcome.output, "\n"), 1);
    stop_server(server);
}

TEST(many_goroutines_use_sqlite) {
    NEED_EXAMPLE(HAS_SQLITE_BANK);
    const char *const *command = WORDS(EXAMPLE("sqlite_bank"), scratch_path("bank"), "300");
    CHECK_STR(output_of(command), "transfers: 300\nmoney in the bank: 10000\n");
    CHECK_STR(output_of(command), "transfers: 600\nmoney in the bank: 10000\n");
}

TEST(many_goroutines_block_in_hiredis_at_once) {
    NEED_EXAMPLE(HAS_REDIS_RING);
    struct program *redis = start_redis();
    CHECK_STR(output_of(WORDS(EXAMPLE("redis_ring"), redis->port, "100")),
              "100 goroutines counted to 500\n");
    stop_server(redis);
}

TEST_ONCE(a_database_that_cannot_be_reached_is_reported) {
    NEED_EXAMPLE(HAS_SQLITE_BANK && HAS_REDIS_RING);
    const char *file = scratch_path("no/such/folder"), *port = strchr(reserve_address(), ':') + 1;
    test_check_outcome(GORO__SITE, finish(start_program(WORDS(EXAMPLE("sqlite_bank"), file), NULL)),
                       1, "unable to open");
    test_check_outcome(GORO__SITE, finish(start_program(WORDS(EXAMPLE("redis_ring"), port), NULL)),
                       1, "refused");
}
