// The user's timers, called alarms here to tell them from the scheduler's. Each is a channel with
// room for one tick.
//
// Only a firing puts a tick in. A stop waits for any firing to end and then empties the channel, so
// no stale tick outlives it. `control` admits one stop or reset at a time; a firing never takes it.
//
// A firing cannot retain the channel, whose last release may be under way. So the goroutines that
// it starts keep the memory through a second count, `holds`.
#include <goro/timer.h>

#include "chan/channel.h"
#include "sched/timer.h"
#include "time/later.h"
#include "time/patient_lock.h"

#include <stdlib.h>

enum alarm_kind { ALARM_ONCE, ALARM_TICKER, ALARM_CALL, ALARM_DETACHED_CALL };

struct alarm {
    struct channel channel;
    int64_t tick; // the channel's buffer
    struct timer timer;
    goro_duration duration; // changes only while the timer is stopped
    enum alarm_kind kind;
    struct patient_lock control;
    bool abandoned; // has no references left; guarded by `control`
};

struct calling_alarm {
    struct alarm alarm;
    struct saved_call call;
    _Atomic size_t holds; // one for all references, and one for each goroutine
};

static struct calling_alarm *calling(struct alarm *alarm) {
    return CONTAINER_OF(alarm, struct calling_alarm, alarm);
}

static void let_go(struct calling_alarm *self) {
    race_release(&self->holds);
    if (atomic_fetch_sub_explicit(&self->holds, 1, memory_order_acq_rel) != 1) return;
    race_acquire(&self->holds);
    if (self->alarm.kind == ALARM_DETACHED_CALL) {
        // The firing that started this goroutine may not have ended.
        struct machine *m = enter();
        goro__timer_stop(m, &self->alarm.timer);
        leave(m);
    }
    drop_arguments(self->call.func, self->call.args);
    free(self);
}

static void run_call(void *packed) {
    struct calling_alarm *self = *(struct calling_alarm **)packed;
    race_acquire(&self->alarm.timer);
    self->call.func->run(self->call.args);
}

static void finish_call(void *packed) {
    let_go(*(struct calling_alarm **)packed);
}

static const goro_func call_runner = {run_call, finish_call, "goro_after_func", sizeof(void *),
                                      alignof(void *)};

static void ring(struct machine *m, struct alarm *alarm, int64_t due) {
    if (alarm->kind >= ALARM_CALL) {
        struct calling_alarm *self = calling(alarm);
        // A detached alarm rings once, and hands over the hold that it was made with.
        if (alarm->kind == ALARM_CALL) atomic_fetch_add(&self->holds, 1);
        goro__spawn_for(m, &call_runner, self, self->call.site);
        return;
    }
    struct goroutine *woken = NULL;
    biased_lock(m, &alarm->channel.lock);
    channel_try_send(&alarm->channel, &due, &woken);
    biased_unlock(m, &alarm->channel.lock);
    if (woken) goro__ready_urgently(m, woken);
}

static int64_t fire(struct machine *m, struct timer *timer, int64_t now) {
    struct alarm *alarm = CONTAINER_OF(timer, struct alarm, timer);
    ring(m, alarm, timer->when);
    if (alarm->kind != ALARM_TICKER) return 0;
    // The next multiple of the period: ticks that were missed are not made up for.
    int64_t latest = now - (now - timer->when) % alarm->duration, next;
    return __builtin_add_overflow(latest, alarm->duration, &next) ? NEVER : next;
}

// The alarm is stopped. As in Go, a tick that is due already can be received at once.
static void arm(struct machine *m, struct alarm *alarm, goro_duration duration) {
    alarm->duration = duration;
    if (duration > 0) {
        goro__timer_start(m, &alarm->timer, goro__deadline_after(duration));
    } else {
        ring(m, alarm, goro__clock());
    }
}

static bool disarm(struct machine *m, struct alarm *alarm) {
    bool pending = goro__timer_stop(m, &alarm->timer);
    struct channel *c = &alarm->channel;
    // Nothing can fill the channel now, so an empty one stays empty.
    if (peek(c->count)) {
        biased_lock(m, &c->lock);
        struct goroutine *no_sender = NULL;
        pending |= channel_try_receive(c, NULL, &no_sender) == TRANSFER_DONE;
        biased_unlock(m, &c->lock);
    }
    return pending;
}

static void abandon(struct object *object) {
    struct alarm *alarm = CONTAINER_OF(object, struct alarm, channel.object);
    struct machine *m = enter();
    patient_lock(m, &alarm->control);
    alarm->abandoned = true;
    goro__timer_stop(m, &alarm->timer);
    patient_unlock(&alarm->control);
    leave(m);
    if (alarm->kind == ALARM_CALL) {
        let_go(calling(alarm));
    } else {
        free(alarm);
    }
}

static goro_timer launch(struct alarm *alarm, enum alarm_kind kind, goro_duration duration) {
    goro__channel_init(&alarm->channel, sizeof alarm->tick, 1, &alarm->tick, abandon);
    alarm->timer = (struct timer){.fire = fire};
    alarm->kind = kind;
    alarm->control = (struct patient_lock){0};
    alarm->abandoned = false;
    race_release(&alarm->timer);
    struct machine *m = enter_started();
    arm(m, alarm, duration);
    leave(m);
    return (goro_timer)alarm;
}

static goro_timer new_alarm(enum alarm_kind kind, goro_duration duration) {
    struct alarm *alarm = malloc(sizeof *alarm);
    if (!alarm) goro_panic("out of memory for a timer");
    return launch(alarm, kind, duration);
}

static goro_timer new_calling_alarm(enum alarm_kind kind, goro_duration duration,
                                    const goro_func *func, const void *args, const char *site) {
    struct saved_call call;
    struct calling_alarm *self = goro__allocate_with_call(sizeof *self, &call, func, args, site);
    self->call = call;
    atomic_init(&self->holds, 1);
    return launch(&self->alarm, kind, duration);
}

goro_timer goro_timer_new(goro_duration duration) {
    return new_alarm(ALARM_ONCE, duration);
}

goro_timer goro_ticker_new(goro_duration period) {
    if (period <= 0) goro_panic("non-positive interval for goro_ticker_new");
    return new_alarm(ALARM_TICKER, period);
}

goro_timer goro_timer_new_call(goro_duration duration, const goro_func *func, const void *args,
                               const char *site) {
    return new_calling_alarm(ALARM_CALL, duration, func, args, site);
}

void goro_spawn_after(goro_duration duration, const goro_func *func, const void *args,
                      const char *site) {
    new_calling_alarm(ALARM_DETACHED_CALL, duration, func, args, site);
}

static struct alarm *alarm_of(goro_timer timer, const char *complaint) {
    struct channel *c = GORO__OBJECT(timer);
    if (!c || c->object.destroy != abandon) goro_panic(complaint);
    return CONTAINER_OF(c, struct alarm, channel);
}

bool goro_timer_stop(goro_timer timer) {
    struct alarm *alarm = alarm_of(timer, "goro_timer_stop of a channel that is not a timer");
    struct machine *m = enter();
    patient_lock(m, &alarm->control);
    bool pending = disarm(m, alarm);
    patient_unlock(&alarm->control);
    leave(m);
    return pending;
}

bool goro_timer_reset(goro_timer timer, goro_duration duration) {
    struct alarm *alarm = alarm_of(timer, "goro_timer_reset of a channel that is not a timer");
    if (alarm->kind == ALARM_TICKER && duration <= 0) {
        goro_panic("non-positive interval for goro_timer_reset of a ticker");
    }
    race_release(&alarm->timer);
    struct machine *m = enter_started();
    patient_lock(m, &alarm->control);
    bool pending = disarm(m, alarm);
    if (!alarm->abandoned) arm(m, alarm, duration);
    patient_unlock(&alarm->control);
    leave(m);
    return pending;
}
