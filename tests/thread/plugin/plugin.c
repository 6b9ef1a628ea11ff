// A plugin that uses goro, for a host that knows nothing of it.
#include <goro.h>

int plugin_sum(void);
int plugin_start_ticking(void);
int plugin_await_goroutines(void);
int plugin_stop(void);

static void send_later(goro_send_chan(int) out, int n) {
    goro_sleep(GORO_US);
    goro_send(out, n);
}
GORO_FUNC(send_later, goro_send_chan(int), int);

int plugin_sum(void) {
    goro_chan(int) numbers = goro_make(int, 0);
    goro_defer_release(numbers);
    int sum = 0;
    for (int n = 1; n <= 10; n++) {
        goro_go(send_later(numbers, n));
    }
    for (int n = 1; n <= 10; n++) {
        sum += goro_recv(numbers);
    }
    return sum;
}

static void tick(void) {
    for (;;) {
        goro_sleep(GORO_MS);
    }
}
GORO_FUNC(tick);

int plugin_start_ticking(void) {
    return goro_go_with(&(goro_options){.name = "ticker"}, tick());
}

int plugin_await_goroutines(void) {
    while (goro_count() > 0) {
        goro_sleep(GORO_US);
    }
    return 0;
}

int plugin_stop(void) {
    return goro_shutdown(GORO_MINUTE, NULL, NULL);
}
