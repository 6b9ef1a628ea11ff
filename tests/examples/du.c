#include "example.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

// Returns the first line that the command prints, which lasts until the next call.
static const char *shell(const char *command) {
    static char line[256];
    FILE *output = popen(command, "r");
    CHECK(output);
    if (!fgets(line, sizeof line, output)) *line = '\0';
    CHECK_EQ(pclose(output), 0);
    return line;
}

static void remove_tree(void) {
    shell("chmod -R u+rwx tree && rm -rf tree && rmdir \"$PWD\"");
}
GORO_FUNC(remove_tree);

// Moves into a new folder that holds an empty one named "tree".
static void make_tree(void) {
    char folder[] = "/tmp/goro-du-XXXXXX";
    CHECK(mkdtemp(folder) && chdir(folder) == 0 && mkdir("tree", 0700) == 0);
}

TEST_PLAIN(du_agrees_with_the_system_on_links_and_sparse_files) {
    make_tree();
    defer(remove_tree());
    shell("set -e; cd tree; head -c 100000 /dev/urandom >file; truncate -s 1G sparse; mkfifo pipe;"
          "ln -s . loop; ln -s /usr outside; ln -s nowhere broken; mkdir -p $(seq -f %g/a/b 30);"
          "for n in 1 7 13 30; do ln file $n/a/same; cp file $n/a/b/.copy; done");
    CHECK_OUTCOME(RUN_EXAMPLE("du", "tree"), 0, shell("du -sk tree"));
    CHECK_OUTCOME(RUN_EXAMPLE("du", "tree/file"), 0, shell("du -sk tree/file"));
    CHECK_OUTCOME(RUN_EXAMPLE("du", "tree/loop"), 0, shell("du -sk tree/loop"));
    CHECK_OUTCOME(RUN_EXAMPLE("du", "tree/loop/"), 0, shell("du -sk tree/loop/"));
    CHECK_CONTAINS(RUN_EXAMPLE("du", "-p1", "tree").output, "105 entries, ");
}

TEST_PLAIN_ONCE(du_walks_deeper_than_a_path_or_the_descriptors_allow) {
    make_tree();
    defer(remove_tree());
    const char *name = "a-name-long-enough-to-pass-the-limit-on-paths-three-times";
    int folder = open("tree", O_DIRECTORY);
    for (int depth = 0; depth < 250; depth++) {
        CHECK(mkdirat(folder, "side", 0700) == 0 && mkdirat(folder, name, 0700) == 0);
        int below = openat(folder, name, O_DIRECTORY);
        close(folder);
        folder = below;
    }
    close(folder);
    CHECK_EQ(setrlimit(RLIMIT_NOFILE, &(struct rlimit){48, 48}), 0);
    CHECK_OUTCOME(RUN_EXAMPLE("du", "tree"), 0, shell("du -sk tree"));
}

TEST_PLAIN_ONCE(du_reports_what_it_cannot_read_and_counts_the_rest) {
    // Root reads everything, unless its children lose the right to.
    if (geteuid() == 0 && (prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE) != 0 ||
                           prctl(PR_CAPBSET_DROP, CAP_DAC_READ_SEARCH) != 0)) {
        SKIP("cannot give up root's access");
    }
    make_tree();
    defer(remove_tree());
    shell("cd tree && mkdir -p open/a shut/a listed/a && chmod 0 shut && chmod 400 listed");
    struct outcome outcome = RUN_EXAMPLE("du", "tree");
    CHECK_CONTAINS(outcome.output, "cannot read tree/shut: Permission denied");
    CHECK_CONTAINS(outcome.output, "cannot read tree/listed/a: Permission denied");
    CHECK_CONTAINS(outcome.output, shell("du -sk tree 2>/dev/null || true"));
    CHECK_EQ(outcome.status, 1);
    CHECK_EQ(RUN_EXAMPLE("du", "missing").status, 1);
}

TEST_PLAIN_ONCE(du_can_be_cancelled_and_refuses_bad_options) {
    struct outcome outcome = RUN_EXAMPLE("du", "-t0", SOURCE_FOLDER);
    CHECK_CONTAINS(outcome.output, "cancelled after");
    CHECK_EQ(outcome.status, 3);
    CHECK_EQ(RUN_EXAMPLE("du", "-t", "soon").status, 2);
    CHECK_EQ(RUN_EXAMPLE("du", "one", "two").status, 2);
}
