// What tests ask of the operating system, with no help from goro.
#ifndef GORO_TESTS_SUPPORT_PROCESS_H
#define GORO_TESTS_SUPPORT_PROCESS_H

#include "harness.h"
#include "heap.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define LENGTH(array) (sizeof(array) / sizeof *(array))

// The number after `label` in /proc/self/status. It takes no lock, so a watchdog may call it.
static inline size_t process_status(const char *label) {
    char text[8192];
    int file = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    CHECK(file >= 0);
    ssize_t size = read(file, text, sizeof text - 1);
    close(file);
    CHECK(size > 0);
    text[size] = '\0';
    const char *line = strstr(text, label);
    CHECK(line);
    return strtoul(line + strlen(label), NULL, 10);
}

static inline size_t thread_count(void) {
    return process_status("Threads:");
}

static inline size_t resident_bytes(void) {
    return process_status("VmRSS:") * KIB;
}

static inline size_t mapped_bytes(void) {
    return process_status("VmSize:") * KIB;
}

static inline int64_t read_clock(clockid_t clock) {
    struct timespec now;
    CHECK_EQ(clock_gettime(clock, &now), 0);
    return now.tv_sec * GORO_SECOND + now.tv_nsec;
}

// Blocks the thread. Like raw_wait, it fails the test if a signal interrupts it.
static inline void raw_sleep(goro_duration duration) {
    struct timespec span = {duration / GORO_SECOND, duration % GORO_SECOND};
    CHECK_EQ(nanosleep(&span, NULL), 0);
}

static inline void raw_wait(sem_t *semaphore) {
#ifdef __GLIBC__
    CHECK_EQ(sem_wait(semaphore), 0);
#else
    int error = errno; // musl's sem_wait changes it even when it succeeds
    CHECK_EQ(sem_wait(semaphore), 0);
    errno = error;
#endif
}

// Uses this much of the thread's CPU time.
static inline void compute_for(goro_duration duration) {
    int64_t end = read_clock(CLOCK_THREAD_CPUTIME_ID) + duration;
    while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end) {
        for (volatile int step = 0; step < 2000; step++) {}
    }
}

static inline pthread_t start_thread(void *(*body)(void *), void *arg) {
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, body, arg), 0);
    return thread;
}

static inline void *join_thread(pthread_t thread) {
    void *result;
    CHECK_EQ(pthread_join(thread, &result), 0);
    return result;
}

// Counts a process's descriptors, but for those whose target begins with `except`, if given.
static inline size_t count_descriptors(pid_t process, const char *except) {
    char path[32], target[32];
    snprintf(path, sizeof path, "/proc/%d/fd", process);
    DIR *folder = opendir(path);
    CHECK(folder);
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        ssize_t size = readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1);
        if (size <= 0) continue;
        target[size] = '\0';
        count += !except || strncmp(target, except, strlen(except)) != 0;
    }
    closedir(folder);
    return count;
}

static inline size_t own_descriptor_count(void) {
    return count_descriptors(getpid(), NULL);
}

// For a process whose runtime is going, where the monitor opens a file under /proc now and then.
static inline size_t lasting_descriptors(pid_t process) {
    return count_descriptors(process, "/proc/");
}

#endif
