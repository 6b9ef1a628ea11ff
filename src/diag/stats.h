#ifndef GORO_DIAG_STATS_H
#define GORO_DIAG_STATS_H

#include "platform/compiler.h"

// Writes the statistics on one line, with counts and latencies since the last such line. Only one
// thread calls it.
void goro__print_stats(int fd, int64_t uptime);

#endif
