// tls_server PORT CERTIFICATE KEY: echoes what it is sent, over TLS. Both files are in PEM form.
//
// OpenSSL keeps its errors in a queue for each thread, while a goroutine shares its thread and may
// change it whenever it waits. So OpenSSL gets a non-blocking socket and the waits happen outside
// it: nothing parks between clearing the queue, making a call and asking how that went.
#include "common.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#define TIMEOUT (30 * GORO_SECOND)

static SSL_CTX *settings;

// Judges the result of a call that did not succeed. Waits and returns true if it is to be repeated.
static bool again(goro_ctx *ctx, goro_fd fd, SSL *tls, int result) {
    switch (SSL_get_error(tls, result)) {
    case SSL_ERROR_WANT_READ:
        return goro_fd_wait(ctx, fd, GORO_READABLE) > 0;
    case SSL_ERROR_WANT_WRITE:
        return goro_fd_wait(ctx, fd, GORO_WRITABLE) > 0;
    case SSL_ERROR_ZERO_RETURN:
        return false;
    default:
        SSL_set_quiet_shutdown(tls, true); // a failed session must send nothing more
        const char *reason = ERR_reason_error_string(ERR_peek_error());
        fprintf(stderr, "session failed: %s\n", reason ? reason : "connection lost");
        return false;
    }
}

// Makes an OpenSSL call as if it blocked, and yields its result, which is positive for success.
#define AWAIT(ctx, fd, tls, call) \
    ({ \
        int result; \
        do { \
            ERR_clear_error(); \
            result = (call); \
        } while (result <= 0 && again(ctx, fd, tls, result)); \
        result; \
    })

GORO_FUNC(SSL_free, SSL *);

static void echo(struct client *client) {
    goro_fd fd = client->fd;
    int number = goro_fd_number(fd);
    SSL *tls = SSL_new(settings);
    defer(SSL_free(tls));
    if (!tls || !BIO_socket_nbio(number, true) || !SSL_set_fd(tls, number)) return;

    set_deadline(client, TIMEOUT);
    if (AWAIT(client->idle, fd, tls, SSL_accept(tls)) <= 0) return;
    char buffer[16 * 1024];
    int size;
    while ((size = AWAIT(client->idle, fd, tls, SSL_read(tls, buffer, sizeof buffer))) > 0) {
        set_deadline(client, TIMEOUT);
        if (AWAIT(client->ctx, fd, tls, SSL_write(tls, buffer, size)) <= 0) return;
    }
    SSL_shutdown(tls);
}

int main(int argc, char **argv) {
    long port = argc == 4 ? parse_number(argv[1], UINT16_MAX) : -1;
    if (port < 0) {
        fprintf(stderr, "usage: tls_server PORT CERTIFICATE KEY\n");
        return 2;
    }
    settings = SSL_CTX_new(TLS_server_method());
    if (!settings || !SSL_CTX_set_min_proto_version(settings, TLS1_2_VERSION) ||
        !SSL_CTX_use_certificate_chain_file(settings, argv[2]) ||
        !SSL_CTX_use_PrivateKey_file(settings, argv[3], SSL_FILETYPE_PEM) ||
        !SSL_CTX_check_private_key(settings)) {
        fprintf(stderr, "cannot use the certificate %s with the key %s\n", argv[2], argv[3]);
        ERR_print_errors_fp(stderr);
        return EXIT_FAILURE;
    }
    signal(SIGPIPE, SIG_IGN); // OpenSSL's own writes would raise it
    int status = serve(port, echo);
    SSL_CTX_free(settings);
    return status;
}
