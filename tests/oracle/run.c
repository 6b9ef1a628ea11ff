// Carries out a program with the library's own channels and locks.
#include "program.h"

#include "../support/process.h"

#include <stdatomic.h>

struct run {
    const struct program *program;
    const struct run_style *style;
    chan(uint8_t) channels[CHANNELS + 1];
    goro_mutex mutex;
    goro_rwmutex rwmutex;
    uint8_t mutex_uses, writes;
    atomic_int arrived;
    struct outcome_of_run outcome;
};

struct player {
    struct run *run;
    int index;
    enum operation holds;
    bool is_thread;
    pthread_t thread;
};

static uint8_t communicate(struct run *run, const struct step *step, uint8_t value) {
    uint8_t received = UINT8_MAX;
    goro_case cases[MOST_CASES + 1];
    size_t count = (size_t)step->case_count, chosen = 0;
    for (size_t i = 0; i < count; i++) {
        chan(uint8_t) channel = run->channels[step->cases[i].channel];
        cases[i] = step->cases[i].sends ? goro_send_case(channel, &value)
                                        : goro_recv_case(channel, &received);
    }
    cases[count] =
        (goro_case){.op = step->operation == OP_SELECT_DEFAULT ? GORO_DEFAULT : GORO_TIMEOUT,
                    .timeout = (goro_duration)test_random_below(64U << test_random_below(10))};
    if (step->operation != OP_PLAIN) {
        chosen = goro_select_array(cases, count + (step->operation != OP_SELECT));
    } else if (step->cases[0].sends) {
        goro_chan_send(cases[0].chan, &value);
    } else {
        cases[0].ok = goro_chan_recv(cases[0].chan, &received);
    }

    if (cases[chosen].op == GORO_RECV) {
        CHECK_EQ(cases[chosen].ok, received != 0);
        return case_result((int)chosen, received);
    }
    CHECK_EQ(received, UINT8_MAX);
    return chosen == count ? FELL_BACK : case_result((int)chosen, 0);
}

static uint8_t carry_out(struct player *self, const struct step *step, uint8_t value) {
    struct run *run = self->run;
    if (step->operation >= OP_LOCK && step->operation != OP_UNLOCK) self->holds = step->operation;
    switch (step->operation) {
    case OP_CLOSE:
        goro_close(run->channels[step->cases[0].channel]);
        return 0;
    case OP_LEN:
        return (uint8_t)goro_len(run->channels[step->cases[0].channel]);
    case OP_LOCK:
        goro_mutex_lock(&run->mutex);
        return run->mutex_uses++;
    case OP_WRITE_LOCK:
        goro_rwmutex_lock(&run->rwmutex);
        return run->writes++;
    case OP_READ_LOCK:
        goro_rwmutex_rlock(&run->rwmutex);
        return run->writes;
    case OP_UNLOCK:
        if (self->holds == OP_LOCK) goro_mutex_unlock(&run->mutex);
        if (self->holds == OP_WRITE_LOCK) goro_rwmutex_unlock(&run->rwmutex);
        if (self->holds == OP_READ_LOCK) goro_rwmutex_runlock(&run->rwmutex);
        return 0;
    default:
        return communicate(run, step, value);
    }
}

static void take_step(struct player *self, int at) {
    self->run->outcome.results[self->index][at] =
        carry_out(self, &self->run->program->steps[self->index][at], value_of(self->index, at));
}
GORO_FUNC(take_step, struct player *, int);

static void play(struct player *self) {
    struct run *run = self->run;
    run->style->line_up(&run->arrived, run->program->actor_count);
    for (int at = 0; at < run->program->step_count[self->index]; at++) {
        run->style->dawdle();
        if (goro_try(take_step(self, at))) run->outcome.results[self->index][at] = PANICKED;
    }
}
GORO_FUNC(play, struct player *);

static void *play_on_thread(void *player) {
    play(player);
    return NULL;
}

// A select on two empty channels locks both and changes neither.
static void warm_up(struct run *run) {
    for (int i = 0; i < run->style->warm_ups; i++) {
        goro_case cases[] = {goro_recv_case(run->channels[0], NULL),
                             goro_recv_case(run->channels[1], NULL),
                             {.op = GORO_DEFAULT}};
        CHECK_EQ(goro_select_array(cases, LENGTH(cases)), 2);
    }
}

static void play_all(struct run *run) {
    struct player players[MOST_ACTORS] = {{.run = run}};
    goro_wg playing = {0};
    for (int i = 1; i < run->program->actor_count; i++) {
        bool is_thread = run->style->with_threads && test_random_below(2);
        players[i] = (struct player){.run = run, .index = i, .is_thread = is_thread};
        if (is_thread) {
            players[i].thread = start_thread(play_on_thread, &players[i]);
        } else {
            goro_wg_go(&playing, play(&players[i]));
        }
    }
    play(&players[0]);
    goro_wg_wait(&playing);
    for (int i = 1; i < run->program->actor_count; i++) {
        if (players[i].is_thread) join_thread(players[i].thread);
    }
}

void check_run(const struct program *program, const struct run_style *style, size_t *distinct) {
    struct run run = {.program = program, .style = style};
    for (int i = 0; i < CHANNELS; i++) {
        run.channels[i] = goro_make(uint8_t, program->capacity[i]);
    }
    warm_up(&run);
    play_all(&run);
    for (int i = 0; i < CHANNELS; i++) {
        for (size_t left = 0; goro_len(run.channels[i]) > 0; left++) {
            CHECK(left < MOST_CAPACITY);
            run.outcome.buffers[i][left] = goro_recv(run.channels[i]);
        }
        goro_release(run.channels[i]);
    }
    if (is_allowed(&run.outcome, distinct)) return;
    print_program(program, &run.outcome);
    FAIL("Go's rules do not allow this outcome");
}
