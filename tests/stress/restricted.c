// The channel scenarios where the system withholds something that the runtime would like to use.
#include "../support/filter.h"
#include "stress.h"

// Makes one system call fail in this process, as a container's filter may.
static void refuse_system_call(unsigned number) {
    if (!install_filter(FILTER_REFUSE(number, EPERM))) SKIP("needs seccomp filters");
    CHECK(syscall(number, 0, 0, 0) == -1 && errno == EPERM);
}

TEST_PLAIN_ONCE(without_membarrier) {
    refuse_system_call(SYS_membarrier);
    STRESS(CHANNEL_SCENARIOS);
}

CHILD_PLAIN(restarts_without_membarrier) {
    goro_maxprocs(0);
    CHECK_EQ(goro_shutdown(GORO_MINUTE, NULL, NULL), 0);
    refuse_system_call(SYS_membarrier);
    goro_maxprocs(0);
}

TEST_PLAIN_ONCE(a_restart_that_has_lost_membarrier_is_refused) {
    if (syscall(SYS_membarrier, 0, 0, 0) == -1) SKIP("needs membarrier");
    refuse_system_call(SYS_acct); // the child could not skip
    CHECK_CHILD(restarts_without_membarrier, 2, "membarrier was forbidden");
}

// Goroutines that lose their processor then compute on, beside those that have one.
TEST_PLAIN_ONCE(without_cpu_timers) {
    refuse_system_call(SYS_timer_create);
    STRESS(&hogs, CHANNEL_SCENARIOS);
}
