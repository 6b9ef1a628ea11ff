// A batch of jobs that each outlast a time slice, and so could each come to hold a thread.
#ifndef GORO_TESTS_SUPPORT_JOBS_H
#define GORO_TESTS_SUPPORT_JOBS_H

#include "goroutines.h"

static inline void run_long_job(send_chan(size_t) threads) {
    compute_for(15 * GORO_MS);
    goro_send(threads, thread_count());
}
GORO_FUNC(run_long_job, send_chan(size_t));

// Runs `jobs` jobs of 15 ms and returns the most threads that the process had meanwhile.
static inline size_t peak_threads_of_long_jobs(int jobs) {
    chan(size_t) threads = goro_make(size_t, jobs);
    goro_defer_release(threads);
    for (int i = 0; i < jobs; i++) {
        go(run_long_job(threads));
    }
    size_t peak = 0;
    for (int i = 0; i < jobs; i++) {
        size_t seen = goro_recv(threads);
        peak = seen > peak ? seen : peak;
    }
    return peak;
}

#endif
