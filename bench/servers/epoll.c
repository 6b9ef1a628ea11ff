// server-epoll keep|close: the floor. One thread, and one read and one write for each request.
#include "reply.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { MAX_EVENTS = 256 };

static int must(int result, const char *what) {
    if (result >= 0) return result;
    perror(what);
    exit(EXIT_FAILURE);
}

static void watch(int set, int fd, uint32_t events) {
    struct epoll_event event = {.events = events | EPOLLET, .data.fd = fd};
    must(epoll_ctl(set, EPOLL_CTL_ADD, fd, &event), "epoll_ctl");
}

static int listen_on_loopback(void) {
    int fd = must(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), "socket");
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    must(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)), "setsockopt");
    must(bind(fd, (struct sockaddr *)&address, size), "bind");
    must(listen(fd, UINT16_MAX), "listen");
    must(getsockname(fd, (struct sockaddr *)&address, &size), "getsockname");
    printf("listening on 127.0.0.1:%d\n", ntohs(address.sin_port));
    fflush(stdout);
    return fd;
}

static void answer(int fd, uint32_t events, bool keep) {
    char input[INPUT_SIZE];
    ssize_t size = recv(fd, input, sizeof input, 0);
    if (size < 0 && errno == EAGAIN) return;
    const char *text = keep ? reply : last_reply;
    bool sent = size > 0 && send(fd, text, strlen(text), MSG_NOSIGNAL) > 0;
    if (!sent || !keep || events & EPOLLRDHUP) close(fd);
}

int main(int argc, char **argv) {
    bool keep = argc < 2 || strcmp(argv[1], "close") != 0;
    int set = must(epoll_create1(0), "epoll_create1"), listener = listen_on_loopback();
    watch(set, listener, EPOLLIN);
    for (;;) {
        struct epoll_event events[MAX_EVENTS];
        int count = epoll_wait(set, events, MAX_EVENTS, -1);
        for (int i = 0; i < count; i++) {
            if (events[i].data.fd != listener) {
                answer(events[i].data.fd, events[i].events, keep);
                continue;
            }
            for (int fd; (fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0;) {
                watch(set, fd, EPOLLIN | EPOLLRDHUP);
            }
        }
    }
}
