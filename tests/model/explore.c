// Runs each protocol's scenario under many seeds, each in a process of its own:
//
//     [MODEL_ONLY=name] [MODEL_FIRST=1] [MODEL_RUNS=300] build/tests/model/model explore
#include "model.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_CPU_SECONDS = 20 }; // ends a loop that takes no steps

static unsigned long setting(const char *name, unsigned long fallback) {
    const char *text = getenv(name);
    if (!text || !*text) return fallback;
    char *end;
    unsigned long value = strtoul(text, &end, 10);
    if (*end || value == 0) FAIL("%s is not a positive number", name);
    return value;
}

static void run(const struct protocol *protocol, unsigned long seed) {
    CHECK_EQ(setrlimit(RLIMIT_CPU, &(struct rlimit){MOST_CPU_SECONDS, MOST_CPU_SECONDS}), 0);
    model_begin(seed);
    model.has_monitor |= protocol->needs_monitor;
    setenv("GOMAXPROCS", (const char *[]){"1", "2", "2", "3"}[model_random(4)], true);
    protocol->run();
    CHECK_EQ(goro_shutdown(10 * GORO_SECOND, NULL, NULL), 0);
}

static bool passes(const struct protocol *protocol, unsigned long seed, uint64_t *steps) {
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        run(protocol, seed);
        *steps += model.steps;
        _exit(EXIT_SUCCESS);
    }
    int status;
    CHECK_EQ(waitpid(child, &status, 0), child);
    if (WIFSIGNALED(status)) printf("the run ended with: %s\n", strsignal(WTERMSIG(status)));
    return status == 0;
}

TEST_PLAIN_ONCE(explore) {
    unsigned long first = setting("MODEL_FIRST", 1), runs = setting("MODEL_RUNS", 300);
    const char *only = getenv("MODEL_ONLY");
    uint64_t *steps =
        mmap(NULL, sizeof *steps, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(steps != MAP_FAILED);
    for (const struct protocol *protocol = protocols; protocol->name; protocol++) {
        if (only && strcmp(only, protocol->name) != 0) continue;
        *steps = 0;
        for (unsigned long seed = first; seed < first + runs; seed++) {
            if (passes(protocol, seed, steps)) continue;
            FAIL("to replay: MODEL_ONLY=%s MODEL_FIRST=%lu MODEL_RUNS=1", protocol->name, seed);
        }
        printf("%s: %lu runs, %lu steps\n", protocol->name, runs, *steps);
    }
    if (*steps == 0) FAIL("no scenario is named %s", only);
}
