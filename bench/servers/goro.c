// server-goro keep|close: what server-epoll does, with a goroutine for each connection.
#include "reply.h"

#include <goro/keywords.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool keep;

static void answer(goro_fd fd) {
    defer(goro_fd_close(fd));
    char input[INPUT_SIZE];
    const char *text = keep ? reply : last_reply;
    while (goro_read(NULL, fd, input, sizeof input) > 0) {
        if (goro_write(NULL, fd, text, strlen(text), NULL) || !keep) return;
    }
}
GORO_FUNC(answer, goro_fd);

static void must(int error, const char *what) {
    if (!error) return;
    fprintf(stderr, "%s: %s\n", what, strerror(-error));
    exit(EXIT_FAILURE);
}

static int serve(void *unused) {
    (void)unused;
    goro_fd listener;
    goro_addr address;
    must(goro_listen(NULL, "tcp", "127.0.0.1:0", &listener), "listen");
    must(goro_local_addr(listener, &address), "local address");
    printf("listening on 127.0.0.1:%d\n", goro_addr_port(&address));
    fflush(stdout);
    for (;;) {
        goro_fd fd;
        must(goro_accept(NULL, listener, &fd), "accept");
        go(answer(fd));
    }
    return 0;
}

int main(int argc, char **argv) {
    keep = argc < 2 || strcmp(argv[1], "close") != 0;
    return goro_run(serve, NULL);
}
