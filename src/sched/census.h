// Listing goroutines.
#ifndef GORO_SCHED_CENSUS_H
#define GORO_SCHED_CENSUS_H

#include "sched/machine.h"

// Visits every goroutine. The world must be stopped, or every P idle. `visit` runs under a lock.
void goro__census(void (*visit)(const struct origin *origin, const char *state, void *arg),
                  void *arg);

// The goroutine's name, or else its function's.
static inline const char *name_of(const struct origin *origin) {
    if (origin->extras && origin->extras->name) return origin->extras->name;
    return origin->func->name ? origin->func->name : "";
}

// Copies that, cut to fit and without control characters.
enum { NAME_SIZE = 128 };
void goro__copy_name(const struct origin *origin, char name[NAME_SIZE]);

// Writes one line about a goroutine to standard error.
void goro__report_goroutine(const struct origin *origin, const char *state);

#endif
