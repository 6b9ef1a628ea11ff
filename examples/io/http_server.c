// http_server PORT [TIMEOUT_MS]: HTTP/1.1 with keep-alive and pipelining, parsed by http-parser.
//
//     GET /           a greeting
//     GET /bytes/N    a body of N zero bytes
//
// A client has the timeout (30 s) to begin a request, as long again to finish it, and as long for
// each piece of the answer. On shutdown, idle connections close and begun requests are answered.
#include "common.h"

#include <http_parser.h>

enum { MAX_HEADER_SIZE = 8192 };
#define LINGER GORO_SECOND

static goro_duration timeout;

// The parser keeps no input, so the buffers can be small enough to share a page with the stack.
struct connection {
    struct client *client;
    http_parser parser;
    bool in_request;
    bool closing; // no further request will be answered
    bool broken;  // a write has failed
    size_t path_size, output_size;
    char path[256], output[1024], input[1024];
};

static void transmit(struct connection *c, const char *data, size_t size) {
    if (c->broken) return;
    set_deadline(c->client, timeout);
    if (goro_write(c->client->ctx, c->client->fd, data, size, NULL)) c->broken = c->closing = true;
}

static void flush(struct connection *c) {
    if (c->output_size) transmit(c, c->output, c->output_size);
    c->output_size = 0;
}

// Answers gather in the buffer, so that pipelined requests share one write.
static inline void put(struct connection *c, const char *data, size_t size) {
    if (size > sizeof c->output - c->output_size) flush(c);
    if (size > sizeof c->output) {
        transmit(c, data, size);
    } else {
        memcpy(c->output + c->output_size, data, size);
        c->output_size += size;
    }
}

static inline void put_text(struct connection *c, const char *text) {
    put(c, text, strlen(text));
}

static void put_number(struct connection *c, size_t number) {
    if (number >= 10) put_number(c, number / 10);
    put(c, &"0123456789"[number % 10], 1);
}

// `status` may be followed by header lines of its own.
static void put_head(struct connection *c, const char *status, size_t body_size) {
    put_text(c, "HTTP/1.1 ");
    put_text(c, status);
    put_text(c, "\r\nContent-Type: text/plain\r\nContent-Length: ");
    put_number(c, body_size);
    if (c->closing) {
        put_text(c, "\r\nConnection: close");
    } else if (c->parser.http_minor == 0) {
        put_text(c, "\r\nConnection: keep-alive");
    }
    put_text(c, "\r\n\r\n");
}

static void put_zeros(struct connection *c, size_t count) {
    static char zeros[64 * 1024];
    for (size_t piece; count && !c->broken; count -= piece) {
        piece = count < sizeof zeros ? count : sizeof zeros;
        put(c, zeros, piece);
    }
}

static void answer(struct connection *c) {
    static const char greeting[] = "Hello, world!\n";
    bool with_body = c->parser.method == HTTP_GET;
    long size;
    if (!with_body && c->parser.method != HTTP_HEAD) {
        put_head(c, "405 Method Not Allowed\r\nAllow: GET, HEAD", 0);
    } else if (strcmp(c->path, "/") == 0) {
        put_head(c, "200 OK", strlen(greeting));
        if (with_body) put_text(c, greeting);
    } else if (strncmp(c->path, "/bytes/", 7) == 0 &&
               (size = parse_number(c->path + 7, 1L << 40)) >= 0) {
        put_head(c, "200 OK", (size_t)size);
        if (with_body) put_zeros(c, (size_t)size);
    } else {
        put_head(c, "404 Not Found", 0);
    }
}

static void refuse(struct connection *c, enum http_errno error) {
    c->closing = true;
    if (error == HPE_HEADER_OVERFLOW) {
        put_head(c, "431 Request Header Fields Too Large", 0);
    } else {
        put_head(c, error == HPE_CB_url ? "414 URI Too Long" : "400 Bad Request", 0);
    }
}

static int on_begin(http_parser *parser) {
    struct connection *c = parser->data;
    c->in_request = true;
    c->path_size = 0;
    return 0;
}

// The target may come in any number of pieces. Its query is not kept.
static int on_url(http_parser *parser, const char *piece, size_t size) {
    struct connection *c = parser->data;
    for (size_t i = 0; i < size && (c->path_size == 0 || c->path[c->path_size - 1]); i++) {
        if (c->path_size == sizeof c->path - 1) return -1;
        c->path[c->path_size++] = piece[i] == '?' ? '\0' : piece[i];
    }
    c->path[c->path_size] = '\0';
    return 0;
}

static int on_complete(http_parser *parser) {
    struct connection *c = parser->data;
    c->in_request = false;
    c->closing =
        !http_should_keep_alive(parser) || parser->upgrade || goro_ctx_err(c->client->idle);
    answer(c);
    return c->closing; // stops the parser
}

// Closing with input unread resets the connection, which could destroy the last answer on its way.
static void linger(struct connection *c) {
    set_deadline(c->client, LINGER);
    goro_close_write(c->client->fd);
    while (goro_read(c->client->ctx, c->client->fd, c->input, sizeof c->input) > 0) {}
}

static void converse(struct client *client) {
    static const http_parser_settings callbacks = {
        .on_message_begin = on_begin, .on_url = on_url, .on_message_complete = on_complete};
    struct connection c = {.client = client};
    http_parser_init(&c.parser, HTTP_REQUEST);
    c.parser.data = &c;
    set_deadline(client, timeout);

    while (!c.closing) {
        bool was_idle = !c.in_request;
        goro_ctx *ctx = was_idle ? client->idle : client->ctx;
        ssize_t size = goro_read(ctx, client->fd, c.input, sizeof c.input);
        if (size <= 0) return;
        http_parser_execute(&c.parser, &callbacks, c.input, (size_t)size);
        if (c.parser.http_errno && !c.closing) refuse(&c, c.parser.http_errno);
        // Only a request's first bytes move the deadline, so trickling the rest gains nothing.
        if (was_idle && c.in_request) set_deadline(client, timeout);
        flush(&c);
    }
    if (!c.broken) linger(&c);
}

int main(int argc, char **argv) {
    long port = argc == 2 || argc == 3 ? parse_number(argv[1], UINT16_MAX) : -1;
    timeout = (argc == 3 ? parse_number(argv[2], INT32_MAX) : 30000) * GORO_MS;
    if (port < 0 || timeout <= 0) {
        fprintf(stderr, "usage: http_server PORT [TIMEOUT_MS]\n");
        return 2;
    }
    http_parser_set_max_header_size(MAX_HEADER_SIZE);
    return serve(port, converse);
}
