// old_kernel PROGRAM [ARGUMENT...] runs a program, and all that it starts, as on a kernel that has
// no guard markers, no membarrier, no RWF_NOSIGNAL and no epoll timeouts finer than a millisecond.
#include "stack/pages.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define UNLESS(value, skipped) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, skipped)
#define REFUSE(value, error) UNLESS(value, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error)

int main(int argc, char **argv) {
    if (argc < 2) {
        fprintf(stderr, "usage: %s PROGRAM [ARGUMENT...]\n", argv[0]);
        return 1;
    }
    struct sock_filter steps[] = {
        LOAD(nr),
        REFUSE(SYS_membarrier, ENOSYS),
        REFUSE(SYS_epoll_pwait2, ENOSYS),
        REFUSE(SYS_process_madvise, ENOSYS),
        REFUSE(SYS_pwritev2, EOPNOTSUPP),
        UNLESS(SYS_madvise, 3),
        LOAD(args[2]),
        REFUSE(ADVICE_GUARD, EINVAL),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) {
        perror("seccomp");
        return 1;
    }
    if (syscall(SYS_membarrier, 0, 0, 0) != -1 || madvise(NULL, 0, ADVICE_GUARD) != -1) {
        fprintf(stderr, "the filter has no effect\n");
        return 1;
    }
    execvp(argv[1], argv + 1);
    perror(argv[1]);
    return 1;
}
