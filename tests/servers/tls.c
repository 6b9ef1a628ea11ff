#include "support.h"

#if HAS_TLS_SERVER
#include <openssl/err.h>
#include <openssl/ssl.h>

static struct program *start_tls_server(void) {
    const char *certificate = scratch_path("certificate"), *key = scratch_path("key");
    output_of(WORDS("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=localhost", "-out",
                    certificate, "-keyout", key));
    return start_server(WORDS(EXAMPLE("tls_server"), "0", certificate, key));
}

TEST_ONCE(openssl_s_client_is_echoed_and_told_of_the_shutdown) {
    struct program *server = start_tls_server();
    FILE *input = fopen(scratch_path("input"), "w");
    CHECK(input && fputs("over TLS\n", input) >= 0 && fclose(input) == 0);
    struct program *client = start_program(
        WORDS("openssl", "s_client", "-quiet", "-verify_quiet", "-verify_return_error", "-CAfile",
              scratch_path("certificate"), "-connect", server->address),
        scratch_path("input"));
    while (strcmp(next_output(client), "over TLS") != 0) {}
    CHECK_STR(stop_server(server), "stopping\n");
    CHECK_EQ(finish(client).status, 0);
}

// The clients use OpenSSL the other way: they park inside it, and so are locked to their threads.
static int park_and_read(BIO *bio, char *buffer, int size) {
    return (int)goro_read(NULL, *(goro_fd *)BIO_get_data(bio), buffer, (size_t)size);
}

static int park_and_write(BIO *bio, const char *data, int size) {
    return goro_write(NULL, *(goro_fd *)BIO_get_data(bio), data, (size_t)size, NULL) ? -1 : size;
}

static long control(BIO *bio, int command, long number, void *pointer) {
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static BIO_METHOD *parking;

static void check_echoes(SSL *tls) {
    for (int round = 0; round < 4; round++) {
        char sent[20000], received[sizeof sent];
        int size = 1 + (int)test_random_below(sizeof sent);
        memset(sent, (int)test_random(), (size_t)size);
        CHECK_EQ(SSL_write(tls, sent, size), size);
        for (int got = 0, more; got < size; got += more) {
            more = SSL_read(tls, received + got, size - got);
            CHECK(more > 0);
        }
        CHECK_EQ(memcmp(sent, received, (size_t)size), 0);
    }
}

static void shake_hands(const struct program *server, SSL_CTX *settings, bool trusting) {
    goro_lock_thread();
    defer(goro_unlock_thread());
    goro_fd fd = connect_to(server);
    defer(goro_fd_close(fd));
    SSL *tls = SSL_new(settings);
    BIO *bio = BIO_new(parking);
    CHECK(tls && bio);
    BIO_set_data(bio, &fd);
    SSL_set_bio(tls, bio, bio);

    CHECK_EQ(SSL_connect(tls) == 1, trusting);
    if (trusting) {
        check_echoes(tls);
        CHECK_EQ(SSL_shutdown(tls), 0);
        CHECK_EQ(SSL_shutdown(tls), 1);
        CHECK_EQ(ERR_peek_error(), 0);
    } else {
        CHECK_EQ(ERR_GET_REASON(ERR_peek_last_error()), SSL_R_CERTIFICATE_VERIFY_FAILED);
        while (goro_read(NULL, fd, (char[512]){0}, 512) > 0) {}
    }
    SSL_free(tls);
}
GORO_FUNC(shake_hands, const struct program *, SSL_CTX *, bool);

static void speak_plain_http(const struct program *server) {
    goro_fd fd = connect_to(server);
    defer(goro_fd_close(fd));
    goro_sleep((goro_duration)test_random_below(20 * GORO_MS));
    send_text(fd, GET);
    while (goro_read(NULL, fd, (char[512]){0}, 512) > 0) {}
}
GORO_FUNC(speak_plain_http, const struct program *);

static SSL_CTX *client_settings(const char *trusted) {
    SSL_CTX *settings = SSL_CTX_new(TLS_client_method());
    CHECK(settings);
    SSL_CTX_set_verify(settings, SSL_VERIFY_PEER, NULL);
    CHECK(!trusted || SSL_CTX_load_verify_locations(settings, trusted, NULL));
    return settings;
}

TEST(good_and_bad_handshakes_interleave_and_only_the_bad_fail) {
    enum { EACH = 25 };
    struct program *server = start_tls_server();
    parking = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "goro");
    CHECK(parking && BIO_meth_set_read(parking, park_and_read) &&
          BIO_meth_set_write(parking, park_and_write) && BIO_meth_set_ctrl(parking, control));
    SSL_CTX *trusting = client_settings(scratch_path("certificate")), *wary = client_settings(NULL);

    goro_wg clients = {0};
    for (int i = 0; i < EACH; i++) {
        goro_wg_go(&clients, shake_hands(server, trusting, true));
        goro_wg_go(&clients, shake_hands(server, wary, false));
        goro_wg_go(&clients, speak_plain_http(server));
    }
    goro_wg_wait(&clients);

    // Each failure is blamed on its own cause, and not on another goroutine's.
    const char *log = stop_server(server);
    CHECK_EQ(occurrences(log, "session failed"), 2 * EACH);
    CHECK_EQ(occurrences(log, "unknown ca"), EACH);
    CHECK_EQ(occurrences(log, "http request"), EACH);
}

#else

TEST_ONCE(tls_server_is_built) {
    NEED_EXAMPLE(HAS_TLS_SERVER);
}

#endif
