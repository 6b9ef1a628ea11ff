// Streams through an echo server on loopback, and descriptors that are closed under their readers.
#include "soak.h"

enum { CLIENTS = 3, CHUNK = 4096, LONGEST_STREAM = 400000 };

static unsigned char byte_at(size_t offset, size_t length) {
    return (unsigned char)(offset * 31 + offset / 251 + length);
}

static void echo(goro_fd connection) {
    CHECK_EQ(goro_copy(NULL, connection, connection, NULL), 0);
    CHECK_EQ(goro_fd_close(connection), 0);
}
GORO_FUNC(echo, goro_fd);

static void serve(goro_fd listener, goro_wg *running) {
    goro_fd connection;
    int error;
    while ((error = goro_accept(NULL, listener, &connection)) == 0) {
        goro_wg_go(running, echo(connection));
    }
    CHECK_EQ(error, -EBADF);
}
GORO_FUNC(serve, goro_fd, goro_wg *);

static void write_stream(goro_fd connection, size_t length) {
    unsigned char chunk[CHUNK];
    for (size_t offset = 0, size; offset < length; offset += size) {
        size = 1 + test_random_below(length - offset < CHUNK ? length - offset : CHUNK);
        for (size_t i = 0; i < size; i++) {
            chunk[i] = byte_at(offset + i, length);
        }
        CHECK_EQ(goro_write(NULL, connection, chunk, size, NULL), 0);
    }
    CHECK_EQ(goro_close_write(connection), 0);
}
GORO_FUNC(write_stream, goro_fd, size_t);

// A read that times out must have consumed nothing.
static void read_stream(struct actor *self, goro_fd connection, size_t length) {
    unsigned char chunk[CHUNK];
    size_t offset = 0;
    for (ssize_t got = -1; got != 0; actor_dawdle(self)) {
        goro_ctx *ctx = actor_random(self, 4) ? NULL : goro_with_timeout(NULL, actor_moment(self));
        got = goro_read(ctx, connection, chunk, 1 + actor_random(self, CHUNK));
        if (got < 0) CHECK(ctx && got == -ETIMEDOUT);
        goro_release(ctx);
        for (ssize_t i = 0; i < got; i++) {
            CHECK_EQ(chunk[i], byte_at(offset++, length));
        }
    }
    CHECK_EQ(offset, length);
}

static void be_client(struct actor *self) {
    goro_fd connection;
    CHECK_EQ(goro_dial(NULL, "tcp", self->shared, &connection), 0);
    size_t length = actor_random(self, LONGEST_STREAM);
    goro_wg writer = {0};
    goro_wg_go(&writer, write_stream(connection, length));
    read_stream(self, connection, length);
    goro_wg_wait(&writer);
    CHECK_EQ(goro_fd_close(connection), 0);
}

static void run_echoes(void) {
    goro_fd listener;
    CHECK_EQ(goro_listen(NULL, "tcp", "127.0.0.1:0", &listener), 0);
    goro_addr address;
    CHECK_EQ(goro_local_addr(listener, &address), 0);
    goro_wg running = {0};
    goro_wg_go(&running, serve(listener, &running));
    run_actors(CLIENTS, be_client, goro_addr_text(&address, (char[GORO_ADDR_TEXT_SIZE]){0}));
    CHECK_EQ(goro_fd_close(listener), 0);
    goro_wg_wait(&running);
    // Each connection keeps a port for a minute afterwards, and there are under 30,000.
    goro_sleep(15 * GORO_MS);
}

const struct scenario echoes = {"echoes", run_echoes};

// Of two readers, one gets the byte, if it comes before the close; the others get -EBADF.
static void read_until_closed(goro_fd fd, atomic_int *bytes) {
    char byte;
    ssize_t got;
    while ((got = goro_read(NULL, fd, &byte, 1)) == 1) {
        CHECK(byte == '!' && atomic_fetch_add(bytes, 1) == 0);
    }
    CHECK_EQ(got, -EBADF);
}
GORO_FUNC(read_until_closed, goro_fd, atomic_int *);

static void hang_up(struct actor *self) {
    int ends[2];
    CHECK_EQ(actor_random(self, 2) ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    goro_fd in;
    CHECK_EQ(goro_fd_adopt(ends[0], &in), 0);
    recv_chan(goro_unit) readable = goro_fd_ready(in, GORO_READABLE);
    goro_defer_release(readable);
    atomic_int bytes = 0;
    goro_wg readers = {0};
    goro_wg_go(&readers, read_until_closed(in, &bytes));
    goro_wg_go(&readers, read_until_closed(in, &bytes));
    actor_dawdle(self);
    CHECK_EQ(write(ends[1], "!", 1), 1);
    if (actor_random(self, 2)) AWAIT(bytes == 1);
    CHECK_EQ(goro_fd_close(in), 0);
    CHECK(!goro_recv_ok(readable, NULL));
    goro_wg_wait(&readers);
    close(ends[1]);
}

static void run_hang_ups(void) {
    run_actors(CLIENTS, hang_up, NULL);
}

const struct scenario hang_ups = {"hang_ups", run_hang_ups};
