#include "platform/cpu_count.h"
#include "harness.h"
#include "platform/os.h"

#include <ftw.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { ALLOWED = 64 };

#define OTHER_MOUNTS "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n23 22 0:5 / /proc rw - proc proc rw\n"
#define V2_MOUNT "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 master:1 - cgroup2 cgroup2 rw\n"
#define V1_MOUNTS \
    "31 22 0:27 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n" \
    "32 22 0:28 / /cg/cpu,cpuacct rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n"

static char root[] = "/tmp/goro-cgroup-XXXXXX";

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_root(void) {
    CHECK_EQ(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}
GORO_FUNC(remove_root);

#define MOCK_ROOT \
    CHECK(mkdtemp(root)); \
    defer(remove_root())

static void put(const char *name, const char *text) {
    char path[512];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        CHECK(mkdir(path, 0700) == 0 || errno == EEXIST);
    }
    FILE *file = fopen(path, "w");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void place(const char *cgroups, const char *mounts) {
    put("proc/self/cgroup", cgroups);
    put("proc/self/mountinfo", mounts);
}

static int granted(void) {
    return goro__cpus_granted_under(root, ALLOWED);
}

static int granted_by(const char *quota) {
    place("0::/app\n", OTHER_MOUNTS V2_MOUNT);
    put("sys/fs/cgroup/app/cpu.max", quota);
    return granted();
}

TEST_PLAIN_ONCE(a_quota_is_rounded_up_and_leaves_at_least_two) {
    MOCK_ROOT;
    CHECK_EQ(granted_by("400000 100000\n"), 4);
    CHECK_EQ(granted_by("400001 100000\n"), 5);
    CHECK_EQ(granted_by("150000 50000"), 3);
    CHECK_EQ(granted_by("max 100000\n"), ALLOWED);
    CHECK_EQ(granted_by("9000000000000000000 1\n"), ALLOWED);
    CHECK_EQ(granted_by("1000 100000\n"), 2);
    CHECK_EQ(goro__cpus_granted_under(root, 1), 1);
}

TEST_PLAIN_ONCE(the_tightest_ancestor_sets_the_quota) {
    MOCK_ROOT;
    place("0::/pods/pod:1/app\n", V2_MOUNT);
    put("sys/fs/cgroup/pods/pod:1/app/cpu.max", "800000 100000\n");
    CHECK_EQ(granted(), 8);
    put("sys/fs/cgroup/pods/cpu.max", "500000 100000\n");
    put("sys/fs/cgroup/pods/other/cpu.max", "200000 100000\n");
    put("sys/fs/cpu.max", "200000 100000\n");
    CHECK_EQ(granted(), 5);
    put("sys/fs/cgroup/cpu.max", "300000 100000\n");
    CHECK_EQ(granted(), 3);
}

TEST_PLAIN_ONCE(version_1_reads_the_cpu_controller_and_its_ancestors) {
    MOCK_ROOT;
    place("5:cpuset:/set\n4:cpu,cpuacct:/a/b\n3:cpuacct2:/set\n", OTHER_MOUNTS V1_MOUNTS);
    put("cg/cpuset/a/b/cpu.cfs_quota_us", "200000\n");
    put("cg/cpuset/a/b/cpu.cfs_period_us", "100000\n");
    put("cg/cpu,cpuacct/a/b/cpu.cfs_quota_us", "-1\n");
    put("cg/cpu,cpuacct/a/b/cpu.cfs_period_us", "100000\n");
    CHECK_EQ(granted(), ALLOWED);
    put("cg/cpu,cpuacct/a/cpu.cfs_quota_us", "650000\n");
    put("cg/cpu,cpuacct/a/cpu.cfs_period_us", "100000\n");
    CHECK_EQ(granted(), 7);
}

TEST_PLAIN_ONCE(a_hybrid_system_uses_the_version_that_has_the_cpu) {
    MOCK_ROOT;
    put("sys/fs/cgroup/app/cpu.max", "300000 100000\n");
    put("cg/cpu,cpuacct/app/cpu.cfs_quota_us", "600000\n");
    put("cg/cpu,cpuacct/app/cpu.cfs_period_us", "100000\n");
    place("0::/app\n4:cpu,cpuacct:/app\n", V2_MOUNT V1_MOUNTS);
    CHECK_EQ(granted(), 6);
    place("4:cpu,cpuacct:/app\n0::/app\n", V2_MOUNT V1_MOUNTS);
    CHECK_EQ(granted(), 6);
    place("0::/app\n5:cpuset:/app\n", V2_MOUNT V1_MOUNTS);
    CHECK_EQ(granted(), 3);
}

TEST_PLAIN_ONCE(a_container_finds_its_cgroup_at_the_top_of_the_mount) {
    MOCK_ROOT;
    put("sys/fs/cgroup/cpu.max", "300000 100000\n");
    place("0::/\n", V2_MOUNT);
    CHECK_EQ(granted(), 3);
    place("0::/../outside\n", V2_MOUNT);
    CHECK_EQ(granted(), ALLOWED);

    const char *subtree = "30 22 0:26 /docker/abc /sys/fs/cgroup ro - cgroup2 cgroup2 rw\n";
    place("0::/docker/abc\n", subtree);
    CHECK_EQ(granted(), 3);
    place("0::/docker/abc/worker\n", subtree);
    CHECK_EQ(granted(), 3);
    place("0::/docker/abcdef\n", subtree);
    CHECK_EQ(granted(), ALLOWED);
}

TEST_PLAIN_ONCE(escaped_mount_paths_are_decoded) {
    MOCK_ROOT;
    place("0::/my pod/app\n", "30 22 0:26 /my\\040pod /a\\040-\\040b\\134c rw - cgroup2 none rw\n");
    put("a - b\\c/app/cpu.max", "900000 100000\n");
    CHECK_EQ(granted(), 9);
}

TEST_PLAIN_ONCE(missing_files_and_garbage_set_no_limit) {
    MOCK_ROOT;
    errno = EDOM;
    CHECK_EQ(granted(), ALLOWED);
    CHECK_EQ(errno, EDOM);
    const char *quotas[] = {"",       "\n",     "300000\n", "3 0\n", "0 1\n",
                            "3 -1\n", "3 1x\n", "three 1",  "3 1 1", "3 99999999999999999999\n"};
    for (size_t i = 0; i < sizeof quotas / sizeof *quotas; i++) {
        CHECK_EQ(granted_by(quotas[i]), ALLOWED);
    }
    CHECK_EQ(granted_by("3 1\n"), 3);
    place("\n:\n0:\n0::app\n", V2_MOUNT);
    CHECK_EQ(granted(), ALLOWED);
    place("0::/app\n", "\n - \n - cgroup2\n1 2 3 / - cgroup2 x y\n1 2 3 / \\ - cgroup2 x y\n");
    CHECK_EQ(granted(), ALLOWED);
}

TEST_PLAIN_ONCE(a_damaged_line_does_not_hide_the_next) {
    MOCK_ROOT;
    CHECK_EQ(granted_by("3 1\n"), 3);
    for (int round = 0; round < 60; round++) {
        char mounts[] = V2_MOUNT V2_MOUNT;
        for (int damage = 0; damage < 4; damage++) {
            mounts[test_random_below(strlen(V2_MOUNT) - 1)] = " \n\\/-07"[test_random_below(7)];
        }
        put("proc/self/mountinfo", mounts);
        CHECK_EQ(granted(), 3);
    }
}

TEST_PLAIN_ONCE(the_count_follows_the_affinity_mask) {
    cpu_set_t set;
    if (sched_getaffinity(0, sizeof set, &set) != 0) SKIP("the mask is larger than cpu_set_t");
    CHECK_EQ(goro__cpus_allowed(), CPU_COUNT(&set));
    CPU_ZERO(&set);
    CPU_SET((size_t)sched_getcpu(), &set);
    CHECK_EQ(sched_setaffinity(0, sizeof set, &set), 0);
    CHECK_EQ(goro__cpus_allowed(), 1);
    CHECK_EQ(goro__cpus_granted(), 1);
}
