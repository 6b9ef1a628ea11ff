#ifndef GORO_SCHED_LIFETIME_STRAGGLERS_H
#define GORO_SCHED_LIFETIME_STRAGGLERS_H

#include <goro/shutdown.h>

// Calls `remaining` for each goroutine. The caller is a plain thread, outside the door.
void goro__list_stragglers(void (*remaining)(const goro_info *info, void *arg), void *arg);

#endif
