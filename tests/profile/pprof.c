#include "support.h"

#include <dirent.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

static char scratch[] = "/tmp/goro-profile-XXXXXX";
static pid_t scratch_owner;

// It runs after the library's own destructor, which may still write there.
__attribute__((destructor(101))) static void remove_scratch_folder(void) {
    DIR *folder = scratch_owner == getpid() ? opendir(scratch) : NULL;
    if (!folder) return;
    for (struct dirent *entry; (entry = readdir(folder));) {
        unlinkat(dirfd(folder), entry->d_name, 0);
    }
    closedir(folder);
    rmdir(scratch);
}

void enter_scratch_folder(void) {
    CHECK(mkdtemp(scratch));
    scratch_owner = getpid();
    CHECK_EQ(chdir(scratch), 0);
}

// Returns NULL if there is no Go. The text stays until the test ends.
static const char *run_go(const char *command, const char *const *arguments) {
    const char *go = getenv("GO");
    const char *words[16] = {go && *go ? go : "go", command};
    for (size_t i = 0; arguments[i]; i++) {
        words[2 + i] = arguments[i];
    }
    int ends[2];
    CHECK_EQ(pipe2(ends, O_CLOEXEC), 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    pid_t child;
    int error = posix_spawnp(&child, words[0], &actions, NULL, (char **)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);

    static char texts[4 << 20], *end = texts;
    char *text = end;
    for (ssize_t size; (size = read(ends[0], end, (size_t)(texts + sizeof texts - 1 - end))) > 0;) {
        end += size;
    }
    *end++ = '\0';
    close(ends[0]);
    if (error) return NULL;
    int status;
    CHECK_EQ(waitpid(child, &status, 0), child);
    if (status != 0) FAIL("go %s failed: %s", command, text);
    return text;
}

void require_pprof(void) {
#ifndef GORO_SYMBOLIZER
    SKIP("needs a library that names functions");
#endif
    if (!run_go("version", (const char *[]){NULL})) SKIP("needs Go, in $GO or on the path");
}

const char *run_pprof(const char *const *arguments) {
    const char *words[12] = {"pprof", "-symbolize=none"};
    for (size_t i = 0; arguments[i]; i++) {
        words[2 + i] = arguments[i];
    }
    const char *output = run_go("tool", words);
    CHECK(output);
    printf("%.3000s\n", output);
    return output;
}

// The columns are flat, flat%, sum%, cum, cum% and the name.
struct top_line find_in_top(const char *top, const char *function) {
    CHECK_CONTAINS(top, "flat%");
    for (const char *line = strstr(top, "flat%"); (line = strchr(line, '\n')); line++) {
        char flat[32], cumulative[32], name[256];
        if (sscanf(line, "%31s %*s %*s %31s %*s %255s", flat, cumulative, name) == 3 &&
            strcmp(name, function) == 0) {
            return (struct top_line){strtod(flat, NULL), strtod(cumulative, NULL)};
        }
    }
    return (struct top_line){0};
}
