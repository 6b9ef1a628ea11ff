// A batch of jobs that each outlast a time slice, and so could each come to hold a thread.
#ifndef GORO_TESTS_SUPPORT_JOBS_H
#define GORO_TESTS_SUPPORT_JOBS_H

#include "goroutines.h"

static inline void run_long_job(goro_duration delay, send_chan(size_t) threads) {
    goro_sleep(delay);
    compute_for(15 * GORO_MS);
    goro_send(threads, thread_count());
}
GORO_FUNC(run_long_job, goro_duration, send_chan(size_t));

// Runs jobs that sleep for `delay` and compute for 15 ms. Returns the most threads seen meanwhile.
static inline size_t peak_threads_of_long_jobs(int jobs, goro_duration delay) {
    chan(size_t) threads = goro_make(size_t, jobs);
    goro_defer_release(threads);
    for (int i = 0; i < jobs; i++) {
        go(run_long_job(delay, threads));
    }
    size_t peak = 0;
    for (int i = 0; i < jobs; i++) {
        size_t seen = goro_recv(threads);
        peak = seen > peak ? seen : peak;
    }
    return peak;
}

#endif
