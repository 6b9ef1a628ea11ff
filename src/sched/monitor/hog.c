// A hog is a goroutine that used up its time slice without calling goro. It sleeps on its own
// thread, in the signal handler, and waits in line for a P.
//
// Each hog holds a thread, so hogs must be served faster than new ones are made, yet neither they
// nor the run queues may starve. Each new hog therefore earns the line some running time, and more
// as the line grows. A turn is due while some of that credit is left; otherwise hogs run only when
// a P has nothing else. Timers and I/O go ahead of a turn and cut it short, unless so much credit
// has piled up that the goroutines which they wake must be turning into hogs themselves.
#include "sched/monitor/hog.h"

#include "sched/hooks/events.h"
#include "sched/monitor/tally.h"

enum { HOGS_PER_EXTRA_TURN = 256, OVERDUE_TURNS = 8 };

static struct {
    struct list line;
    int64_t count;
    int64_t credit;
    int64_t served_until; // the end of the last turn given
} hogs;

static void publish(void) {
    struct link *first = hogs.line.first;
    if (!first || hogs.credit < 0) hogs.credit = 0;
    int64_t turns = OVERDUE_TURNS + load_relaxed(&goro__scheduler.limit);
    store_relaxed(&goro__scheduler.hogs_overdue, hogs.credit > turns * TIME_SLICE);
    store_relaxed(&goro__scheduler.hogs_waiting, first != NULL);
    store_relaxed(&goro__scheduler.hog_turn_due,
                  first && (hogs.credit > 0 || machine_of(first)->turn_left > 0));
}

// One whose turn was cut short is first, for the rest of it.
static void join_line(struct machine *m, int64_t turn_left) {
    m->place = PLACE_HOG;
    m->turn_left = turn_left;
    (turn_left > 0 ? list_prepend : list_append)(&hogs.line, &m->link);
    hogs.count++;
    publish();
}

static void leave_place(struct machine *m) {
    if (m->place == PLACE_BLOCKED) {
        goro__scheduler.blocked--;
    } else {
        list_remove(&hogs.line, &m->link);
        hogs.count--;
        publish();
    }
    m->place = PLACE_NONE;
}

static void grant_turn_after(int64_t pause, int64_t now) {
    if (hogs.credit == 0 && now > hogs.served_until + pause) {
        hogs.credit = TIME_SLICE;
        publish();
    }
}

size_t goro__hog_count(void) {
    return (size_t)hogs.count;
}

void goro__hand_off(struct machine *m) {
    tally(&goro__tally.hand_offs);
    if (tracing()) goro__trace_hand_off(m->p);
    struct processor *p = goro__processor_take(m);
    m->place = PLACE_BLOCKED;
    store_relaxed(&m->announced, false); // in case its goroutine has moved on without saying so
    goro__scheduler.blocked++;
    // It may be waiting for a lock that a sleeping hog holds, and so may each one after it.
    grant_turn_after(TIME_SLICE / 4, goro__clock());
    goro__processor_release(p);
}

void goro__hog_demote(struct machine *m, int64_t turn_left) {
    tally(&goro__tally.preemptions);
    if (tracing()) goro__trace_preemption(m->p);
    struct processor *p = goro__processor_take(m);
    if (!in_hog_turn(p)) hogs.credit += TIME_SLICE + TIME_SLICE * hogs.count / HOGS_PER_EXTRA_TURN;
    // The signal waits for a clock tick, so a turn runs over.
    if (in_hog_turn(p) && turn_left <= 0) {
        hogs.served_until = goro__clock();
        hogs.credit -= hogs.served_until - p->turn_ends;
    }
    join_line(m, turn_left);
    goro__processor_release(p);
}

void goro__hog_give_turn(struct processor *p) {
    struct machine *m = machine_of(hogs.line.first);
    if (m->turn_left <= 0) {
        m->turn_left = TIME_SLICE;
        hogs.credit -= TIME_SLICE;
    }
    leave_place(m);
    goro__processor_give(p, m);
    begin_hog_turn(p, m->turn_left);
    hogs.served_until = p->turn_ends;
    goro__wake_after_unlock(&m->note);
}

void goro__hog_prevent_starvation(int64_t now) {
    grant_turn_after(TIME_SLICE, now);
}

bool goro__hog_return(struct machine *m) {
    if (m->p) return true;
    leave_place(m);
    return goro__processor_acquire(m);
}

void goro__hog_stop(struct machine *m) {
    if (load_relaxed(&m->inside)) return;
    if (!(load_relaxed(&m->attention) & (ATTENTION_LOST | ATTENTION_PREEMPT))) return;
    enter_quickly(m);
    unsigned bits = goro__door_answer(m);
    scheduler_lock();
    if (m->p) {
        // With ATTENTION_LOST, it was given a new turn before this signal came.
        if (bits & ATTENTION_PREEMPT && !(bits & ATTENTION_LOST)) goro__hog_demote(m, 0);
    } else if (m->place == PLACE_BLOCKED && !goro__hog_return(m)) {
        join_line(m, 0);
        goro__wake_processor();
    }
    goro__await_processor(m);
    goro__scheduler_unlock();
    leave(m);
}
