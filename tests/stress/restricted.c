// The channel scenarios where the system withholds something that the runtime would like to use.
#include "stress.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

// Makes one system call fail in this process, as a container's filter may.
static void refuse_system_call(unsigned number) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {LENGTH(steps), steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) {
        SKIP("needs seccomp filters");
    }
    CHECK(syscall(number, 0, 0, 0) == -1 && errno == EPERM);
}

TEST_PLAIN_ONCE(without_membarrier) {
    refuse_system_call(SYS_membarrier);
    STRESS(CHANNEL_SCENARIOS);
}

// Goroutines that lose their processor then compute on, beside those that have one.
TEST_PLAIN_ONCE(without_cpu_timers) {
    refuse_system_call(SYS_timer_create);
    STRESS(&hogs, CHANNEL_SCENARIOS);
}
