// A whole program: an access log in memory is split into lines, parsed by several goroutines,
// filtered, and added up by page. Each line travels alone.
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PAGES = 256, QUEUE = 128, LONGEST_LINE = 64, SAMPLE_PERIOD = 17 };

struct line {
    const char *text, *end;
    int64_t read_at; // 0 unless its latency is sampled
};

struct visit {
    size_t page, status, bytes;
    int64_t read_at;
};

static void split(const char *text, send_chan(struct line) lines) {
    size_t count = 0;
    for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
        goro_send(lines, (struct line){text, end, count++ % SAMPLE_PERIOD ? 0 : goro_now()});
    }
    goro_close(lines);
}
GORO_FUNC(split, const char *, send_chan(struct line));

// Consumes all up to the next marker, and the number that follows it.
static size_t number_after(struct line *line, char marker) {
    const char *next = memchr(line->text, marker, (size_t)(line->end - line->text));
    if (!next) fail("a line is malformed");
    size_t number = 0;
    for (next++; next < line->end && *next >= '0' && *next <= '9'; next++) {
        number = number * 10 + (size_t)(*next - '0');
    }
    line->text = next;
    return number;
}

static void parse(recv_chan(struct line) lines, send_chan(struct visit) visits) {
    goro_range(line, lines) {
        struct visit visit = {.read_at = line.read_at};
        visit.page = number_after(&line, '=');
        visit.status = number_after(&line, ' ');
        visit.bytes = number_after(&line, ' ');
        goro_send(visits, visit);
    }
}
GORO_FUNC(parse, recv_chan(struct line), send_chan(struct visit));

static void parse_in_parallel(recv_chan(struct line) lines, send_chan(struct visit) visits) {
    goro_wg parsers = {0};
    for (size_t left = parameter("parsers"); left > 0; left--) {
        goro_wg_go(&parsers, parse(lines, visits));
    }
    goro_wg_wait(&parsers);
    goro_close(visits);
}
GORO_FUNC(parse_in_parallel, recv_chan(struct line), send_chan(struct visit));

static void keep_successes(recv_chan(struct visit) visits, send_chan(struct visit) successes) {
    goro_range(visit, visits) {
        if (visit.status == 200) goro_send(successes, visit);
    }
    goro_close(successes);
}
GORO_FUNC(keep_successes, recv_chan(struct visit), send_chan(struct visit));

// Returns the log, and adds to `served` what the pipeline should find in it.
static char *make_log(size_t n, size_t served[PAGES]) {
    char *log = allocate(n + 1, LONGEST_LINE), *end = log;
    uint64_t random = 1;
    for (size_t i = 0; i < n; i++) {
        random = work(random, 2);
        size_t page = (random >> 32) % PAGES, bytes = random >> 48, status = i % 8 == 7 ? 404 : 200;
        end += snprintf(end, LONGEST_LINE, "192.0.2.%zu GET /article?id=%zu %zu %zu\n", i % 256,
                        page, status, bytes);
        if (status == 200) served[page] += bytes;
    }
    return log;
}

WORKLOAD(logs, "n=300000 parsers=4") {
    size_t n = parameter("n"), expected[PAGES] = {0}, served[PAGES] = {0}, samples = 0;
    char *log = make_log(n, expected);
    int64_t *latencies = allocate(share(n, SAMPLE_PERIOD), sizeof *latencies);
    chan(struct line) lines = goro_make(struct line, QUEUE);
    chan(struct visit) visits = goro_make(struct visit, QUEUE);
    chan(struct visit) successes = goro_make(struct visit, QUEUE);
    goro_defer_release(lines);
    goro_defer_release(visits);
    goro_defer_release(successes);
    start();
    go(split(log, lines));
    go(parse_in_parallel(lines, visits));
    go(keep_successes(visits, successes));
    goro_range(visit, successes) {
        served[visit.page] += visit.bytes;
        if (visit.read_at) latencies[samples++] = goro_now() - visit.read_at;
    }
    finish_program(n);
    expect(memcmp(served, expected, sizeof served), 0);
    report_p99(latencies, samples);
    free(latencies);
    free(log);
}
ROW(program_logs, logs, "log pipeline, lines", .goal = "1x - -", .fixed = true);
