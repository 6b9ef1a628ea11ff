// The word count, on the files that people really have.
#include "example.h"

#include <ftw.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define WRITE(path, literal) write_file(path, literal, sizeof(literal) - 1)

static char scratch[] = BUILD_FOLDER "/wordcount-XXXXXX";

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_scratch(void) {
    nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void enter_scratch(void) {
    CHECK(mkdtemp(scratch));
    CHECK_EQ(atexit(remove_scratch), 0);
    CHECK_EQ(chdir(scratch), 0);
}

static void write_file(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    CHECK(file);
    CHECK_EQ(fwrite(bytes, 1, size, file), size);
    CHECK_EQ(fclose(file), 0);
}

TEST_PLAIN(wordcount_lists_nested_files_in_order) {
    enter_scratch();
    CHECK_EQ(mkdir("b", 0700), 0);
    WRITE("c", "one\n");
    WRITE("b/with space", " one  two\tthree\n\n");
    WRITE("a", "");
    CHECK_OUTCOME(RUN_EXAMPLE("wordcount", "./"), 0,
                  "       0 ./a\n"
                  "       3 ./b/with space\n"
                  "       1 ./c\n"
                  "       4 in 3 files\n");
}

TEST_PLAIN_ONCE(wordcount_ignores_how_text_was_saved) {
    enter_scratch();
    WRITE("cr", "a\rb\r");
    WRITE("crlf", "a \r\n\r\nb\r\n");
    WRITE("latin1", "caf\xe9 d\xe9j\xe0\n");
    WRITE("unended", "a\nb");
    // U+2020 and U+0A0A are made of bytes that would be white space alone.
    WRITE("utf16be", "\xfe\xff\0 \0a\x20\x20\0a\0\n\x0a\x0a");
    WRITE("utf16le", "\xff\xfe \0a\0\x20\x20z\0\n\0\x0a\x0a");
    WRITE("utf32be", "\0\0\xfe\xff\0\0\0a\0\0\0 \0\0\0b");
    WRITE("utf32le", "\xff\xfe\0\0a\0\0\0 \0\0\0b\0\0\0");
    WRITE("utf8bom", "\xef\xbb\xbf\ncaf\xc3\xa9 voil\xc3\xa0!\n");
    CHECK_OUTCOME(RUN_EXAMPLE("wordcount", "."), 0,
                  "       2 ./cr\n       2 ./crlf\n       2 ./latin1\n       2 ./unended\n"
                  "       2 ./utf16be\n       2 ./utf16le\n       2 ./utf32be\n"
                  "       2 ./utf32le\n       2 ./utf8bom\n      18 in 9 files\n");
}

TEST_PLAIN_ONCE(wordcount_counts_random_words_on_one_huge_line) {
    enter_scratch();
    enum { SIZE = 1 << 20, LONGEST = 50000 };
    const char *spaces[] = {" ", "\t", "\u00a0", "\u2009", "\u3000"};
    static char line[SIZE + LONGEST + 4];
    size_t words = 0, size = 0;
    memset(line, 'x', sizeof line);
    for (; size < SIZE; words++) {
        size += 1 + test_random_below(test_random_below(1000) == 0 ? LONGEST - 1 : 9);
        const char *space = spaces[test_random_below(sizeof spaces / sizeof *spaces)];
        size = (size_t)((char *)mempcpy(line + size, space, strlen(space)) - line);
    }
    write_file("line", line, size);
    char expected[64];
    snprintf(expected, sizeof expected, "%8zu line\n%8zu in 1 file\n", words, words);
    CHECK_OUTCOME(RUN_EXAMPLE("wordcount", "line"), 0, expected);
}

TEST_PLAIN(wordcount_takes_more_files_than_it_may_open) {
    enter_scratch();
    for (int i = 0; i < 300; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d", i);
        WRITE(name, "two words\n");
    }
    CHECK_EQ(setrlimit(RLIMIT_NOFILE, &(struct rlimit){100, 100}), 0);
    struct outcome outcome = RUN_EXAMPLE("wordcount", ".");
    CHECK_CONTAINS(outcome.output, " 600 in 300 files\n");
    CHECK_EQ(outcome.status, 0);
}

TEST_PLAIN_ONCE(wordcount_skips_binaries_links_and_pipes_with_a_note) {
    enter_scratch();
    WRITE("binary", "words before\0and after");
    CHECK_EQ(symlink(".", "loop"), 0);
    CHECK_EQ(mkfifo("pipe", 0600), 0);
    WRITE("text", "one\n");
    CHECK_OUTCOME(RUN_EXAMPLE("wordcount", "loop"), 0,
                  "wordcount: skipped loop/binary: binary, or UTF-16 without a byte order mark\n"
                  "wordcount: skipped loop/loop: a symbolic link\n"
                  "wordcount: skipped loop/pipe: not a regular file\n"
                  "       1 loop/text\n"
                  "       1 in 1 file\n");
}

TEST_PLAIN_ONCE(wordcount_names_a_missing_path_and_counts_the_rest) {
    enter_scratch();
    WRITE("text", "one\n");
    CHECK_OUTCOME(RUN_EXAMPLE("wordcount", "missing", "text"), 1,
                  "wordcount: cannot read missing: No such file or directory\n"
                  "       1 text\n"
                  "       1 in 1 file\n");
    CHECK_OUTCOME(RUN_EXAMPLE("wordcount"), 2, "usage: wordcount PATH...\n");
}

TEST_PLAIN_ONCE(wordcount_names_what_it_may_not_read) {
    // Root reads everything, unless the programs that it starts lose that right.
    if (geteuid() == 0 && (prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE) != 0 ||
                           prctl(PR_CAPBSET_DROP, CAP_DAC_READ_SEARCH) != 0)) {
        SKIP("cannot give up the right to read everything");
    }
    enter_scratch();
    WRITE("file", "secret\n");
    CHECK_EQ(chmod("file", 0), 0);
    CHECK_EQ(mkdir("folder", 0), 0);
    CHECK_OUTCOME(RUN_EXAMPLE("wordcount", "."), 1,
                  "wordcount: cannot read ./file: Permission denied\n"
                  "wordcount: cannot read ./folder: Permission denied\n"
                  "       0 in 0 files\n");
}
