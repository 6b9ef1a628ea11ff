// A whole program: each request asks several backends at once, and adds up their answers before
// its deadline. For one request in a hundred a backend stalls, and the deadline must end the wait.
#include "harness.h"

#include <stdlib.h>

enum { STALL_PERIOD = 100 };

struct service {
    size_t backends, work, clients, requests;
    int64_t *latencies; // by request
};

static void ask_backend(goro_ctx *ctx, const struct service *service, uint64_t query, bool stalls,
                        send_chan(uint64_t) answers) {
    if (stalls) {
        goro_recv(goro_ctx_done(ctx));
        return;
    }
    goro_select {
        on_send(answers, work(query, service->work)) {}
        on_done(ctx) {}
    } goro_end;
}
GORO_FUNC(ask_backend, goro_ctx *, const struct service *, uint64_t, bool, send_chan(uint64_t));

static int handle(const struct service *service, uint64_t id, bool stalls, uint64_t *total) {
    // A sound request has time enough even on a loaded machine, so every outcome is known.
    goro_ctx *ctx = goro_with_timeout(NULL, stalls ? GORO_MS : GORO_MINUTE);
    defer(goro_ctx_end(ctx));
    chan(uint64_t) answers = goro_make(uint64_t, service->backends);
    goro_defer_release(answers);
    for (size_t i = 0; i < service->backends; i++) {
        go(ask_backend(ctx, service, id + i, stalls && i == 0, answers));
    }
    for (size_t i = 0; i < service->backends; i++) {
        goro_select {
            on_recv(answers, answer) {
                *total += answer;
            }
            on_done(ctx) {
                return goro_ctx_err(ctx);
            }
        } goro_end;
    }
    return 0;
}

static void run_client(const struct service *service, size_t first) {
    size_t backends = service->backends;
    uint64_t offset = work(0, service->work), factor = work(1, service->work) - offset;
    for (size_t id = first; id < service->requests; id += service->clients) {
        bool stalls = (id / service->clients + first) % STALL_PERIOD == STALL_PERIOD - 1;
        uint64_t total = 0;
        int64_t began = goro_now();
        int error = handle(service, id, stalls, &total);
        service->latencies[id] = stalls ? -1 : goro_now() - began;
        expect(error, stalls ? -ETIMEDOUT : 0);
        if (!stalls)
            expect(total, factor * (id * backends + sum_below(backends)) + offset * backends);
    }
}
GORO_FUNC(run_client, const struct service *, size_t);

WORKLOAD(service, "n=20000 clients=64 backends=8 work=200") {
    size_t n = parameter("n"), answered = 0;
    struct service service = {parameter("backends"), parameter("work"), parameter("clients"), n,
                              allocate(n, sizeof(int64_t))};
    goro_wg clients = {0};
    start();
    for (size_t i = 0; i < service.clients; i++) {
        goro_wg_go(&clients, run_client(&service, i));
    }
    goro_wg_wait(&clients);
    finish_program(n);
    for (size_t id = 0; id < n; id++) {
        if (service.latencies[id] >= 0) service.latencies[answered++] = service.latencies[id];
    }
    report_p99(service.latencies, answered);
    free(service.latencies);
}
ROW(program_service, service, "fan-out service, requests", .goal = "1x - -", .fixed = true);
