// Planted faults of memory, and memory that only the runtime still points to.
#include "program.h"

static chan(int) released_channel(void) {
    chan(int) c = goro_make(int, 2);
    for (int i = 0; i < 300; i++) {
        goro_send(c, i);
        goro_recv(c);
    }
    goro_release(c);
    return c;
}

SPECIAL(send_on_a_released_channel) {
    goro_send(released_channel(), 1);
}

SPECIAL(select_on_a_released_channel) {
    goro_select {
        on_send(released_channel(), 1) {}
        on_default {}
    } goro_end;
}

SPECIAL(release_of_a_released_channel) {
    goro_release(released_channel());
}

SPECIAL(lock_of_a_freed_mutex) {
    goro_mutex *volatile mutex = calloc(1, sizeof *mutex);
    free(mutex);
    goro_mutex_lock(mutex); // NOLINT(clang-analyzer-unix.Malloc)
}

SPECIAL(receive_into_too_little_room) {
    void *volatile room = malloc(2);
    goro_send(one_slot, 1);
    goro_recv_ok(one_slot, (int *)room);
    free(room);
}

SPECIAL(overrun_of_a_local_array) {
    char local_array[8];
    char *volatile start = local_array;
    settle();
    start[8] = 1;
    escape(local_array);
}

static void forget(void *block) {
    escape(block);
    pass(1);
}
GORO_FUNC(forget, void *);

static void allocate_and_pass_on(void) {
    go(forget(malloc(4321)));
}
GORO_FUNC(allocate_and_pass_on);

SPECIAL(leak_by_a_finished_goroutine) {
    go(allocate_and_pass_on());
    reach(1);
    while (goro_count() > 1) {
        settle();
    }
    settle();
}

static void hold_for_ever(void) {
    void *block = malloc(100);
    goro_send(one_slot, 1);
    goro_recv(unbuffered);
    free(block);
}
GORO_FUNC(hold_for_ever);

GORO_FUNC(free, void *);

SPECIAL(held_by_a_parked_goroutine_and_a_timer) {
    goro_go_with((&(goro_options){.name = "holder", .compact = true}), hold_for_ever());
    goro_recv(one_slot);
    goro_go_after(3600 * GORO_SECOND, free(malloc(200)));
    settle();
}

// With one P the job is still in its queue.
SPECIAL(held_by_a_goroutine_that_has_not_started) {
    go(free(malloc(300)));
    exit(0);
}
