// A whole program: a merge sort that gives half of each large range to a new goroutine. It is bound
// by its own computation, so it also compares the compilers.
#include "harness.h"

#include <stdlib.h>
#include <string.h>

enum { SHORT_RANGE = 16 };

static void insertion_sort(uint64_t *values, size_t count) {
    for (size_t i = 1; i < count; i++) {
        uint64_t value = values[i];
        size_t place = i;
        for (; place > 0 && values[place - 1] > value; place--) {
            values[place] = values[place - 1];
        }
        values[place] = value;
    }
}

static void merge_halves(uint64_t *values, uint64_t *spare, size_t half, size_t count) {
    memcpy(spare, values, half * sizeof *values);
    size_t left = 0, right = half, out = 0;
    while (left < half && right < count) {
        values[out++] = values[right] < spare[left] ? values[right++] : spare[left++];
    }
    memcpy(values + out, spare + left, (half - left) * sizeof *values);
}

static void sort(uint64_t *values, uint64_t *spare, size_t count, size_t grain);
GORO_FUNC(sort, uint64_t *, uint64_t *, size_t, size_t);

static void sort(uint64_t *values, uint64_t *spare, size_t count, size_t grain) {
    if (count <= SHORT_RANGE) {
        insertion_sort(values, count);
        return;
    }
    size_t half = count / 2;
    if (count <= grain) {
        sort(values, spare, half, grain);
        sort(values + half, spare + half, count - half, grain);
    } else {
        goro_wg other = {0};
        goro_wg_go(&other, sort(values, spare, half, grain));
        sort(values + half, spare + half, count - half, grain);
        goro_wg_wait(&other);
    }
    merge_halves(values, spare, half, count);
}

WORKLOAD(sort, "n=500000 grain=2048") {
    size_t n = parameter("n");
    uint64_t *values = allocate(n, sizeof *values), *spare = allocate(n, sizeof *spare);
    uint64_t random = 1, checksum = 0;
    for (size_t i = 0; i < n; i++) {
        values[i] = spare[i] = random = work(random, 2);
        checksum += random * random;
    }
    start();
    sort(values, spare, n, parameter("grain"));
    finish_program(n);
    for (size_t i = 0; i < n; i++) {
        expect(i == 0 || values[i - 1] <= values[i], true);
        checksum -= values[i] * values[i];
    }
    expect(checksum, 0);
    free(values);
    free(spare);
}
ROW(program_sort, sort, "parallel sort, numbers", .goal = "1x -", .fixed = true,
    .vary = "grain=64");
