#include "example.h"

TEST_PLAIN(work_is_stopped_in_three_ways) {
    CHECK_OUTCOME(RUN_EXAMPLE("stop"), 0,
                  "closed channel: 1 2 3, stopped\n"
                  "wait group: 3 workers stopped, with a sum of 5050\n"
                  "context: request timed out\n"
                  "context: session cancelled\n");
}

TEST_PLAIN(channels_are_watched_in_three_ways) {
    CHECK_OUTCOME(RUN_EXAMPLE("watch"), 0, "select: 5050\nrun-time select: 5050\nmerge: 5050\n");
}
