// A user's program, built in each of the ways that install.sh tries.
#include <goro.h>
#include <goro/keywords.h>
#include <stdio.h>

static void count(send_chan(int) out, int limit) {
    defer(goro_close(out));
    for (int i = 1; i <= limit; i++) {
        goro_send(out, i);
    }
}
GORO_FUNC(count, send_chan(int), int);

static int add_up(void *limit) {
    chan(int) numbers = goro_make(int, 0);
    goro_defer_release(numbers);
    go(count(numbers, *(int *)limit));
    int sum = 0;
    goro_range(number, numbers) {
        sum += number;
    }
    return sum;
}

int main(void) {
    printf("%d\n", goro_run(add_up, &(int){100}));
    return 0;
}
