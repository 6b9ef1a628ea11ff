#include "platform/os.h"
#include "platform/sanitizer.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

// Fields of /proc/PID/stat, counted from the first after the name.
enum { STAT_STATE = 0, STAT_THREADS = 17, STAT_SIZE = 512 };

void goro__thread_handle_open(struct thread_handle *thread, int signal, void *tag) {
    thread->id = (pid_t)SYSTEM_CALL(SYS_gettid);
    pthread_getcpuclockid(pthread_self(), &thread->cpu_clock);
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = signal, .sigev_value.sival_ptr = tag};
    event.sigev_notify_thread_id = thread->id;
    // A thread that was stopped inside a sanitizer could hold a lock that the scheduler needs.
    if (tool_is_attached() ||
        SYSTEM_CALL(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &thread->cpu_timer) != 0) {
        thread->cpu_timer = -1;
    }
}

void goro__thread_handle_close(struct thread_handle *thread) {
    SYSTEM_CALL(SYS_timer_delete, thread->cpu_timer);
    thread->cpu_timer = -1;
}

int64_t goro__thread_cpu_time(const struct thread_handle *thread) {
    struct timespec time = {0};
    SYSTEM_CALL(SYS_clock_gettime, thread->cpu_clock, &time);
    return time.tv_sec * GORO_SECOND + time.tv_nsec;
}

// Reads a stat file into `text`, and returns one of its fields, or "".
static const char *stat_field(const char *path, char text[STAT_SIZE], int index) {
    const char *field = goro__read_text(path, text, STAT_SIZE) > 0 ? strrchr(text, ')') : NULL;
    for (int i = 0; field && i <= index; i++) {
        field = strchr(field + 1, ' ');
    }
    return field ? field + 1 : "";
}

bool goro__thread_is_blocked(const struct thread_handle *thread) {
    // The clock is far cheaper than the file, but cannot tell waiting from waiting for a CPU.
    int64_t before = goro__thread_cpu_time(thread);
    if (goro__thread_cpu_time(thread) != before) return false;
    char path[64];
    char text[STAT_SIZE];
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", thread->id);
    return *stat_field(path, text, STAT_STATE) != 'R';
}

void goro__thread_signal_when_computing(const struct thread_handle *thread) {
    // Far enough ahead that it has not passed when the kernel sets it, which would send it at once.
    struct itimerspec soon = {.it_value = to_timespec(50 * GORO_US)};
    SYSTEM_CALL(SYS_timer_settime, thread->cpu_timer, 0, &soon, NULL);
}

void goro__thread_introduce(const char *name) {
    SYSTEM_CALL(SYS_prctl, PR_SET_NAME, name);
    SYSTEM_CALL(SYS_prctl, PR_SET_TIMERSLACK, GORO_US);
}

size_t goro__thread_count(void) {
    char text[STAT_SIZE];
    size_t count = 0;
    for (const char *digit = stat_field("/proc/self/stat", text, STAT_THREADS);
         *digit >= '0' && *digit <= '9'; digit++) {
        count = count * 10 + (size_t)(*digit - '0');
    }
    // A main thread that has called pthread_exit is still counted.
    return count - (count && *stat_field("/proc/self/stat", text, STAT_STATE) == 'Z');
}
