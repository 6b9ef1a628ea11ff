#!/bin/bash
# surface.sh CHECK LIBRARY COMPILER runs one of the checks below. The public names come from the
# library and the preprocessor, so that a fault in the reference's generator cannot hide one.
set -euo pipefail
export LC_ALL=C
root=$(realpath "$(dirname "$0")/../..")
library=$2
compiler=$3
generate=$root/tools/reference/generate.sh
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

{
    nm --defined-only --extern-only "$library" | grep -oP ' T \Kgoro_[a-z]\w*$'
    "$compiler" -I"$root/include" -E -dM "$root/include/goro/keywords.h" |
        grep -oP '^#define \K(goro|GORO)_[A-Za-z]\w*' | grep -vxE 'GORO_(API|.*_DECLS|(.*_)?H)'
    grep -hoP '^static inline .*?\b\Kgoro_[a-z]\w*(?=\()' "$root"/include/goro/*.h
} | sort -u >"$work/public"

# Reads names, one on each line, and fails unless every public name is among them.
expect_every_name() {
    ! sort -u | comm -23 "$work/public" - | sed "s/\$/ $1/" | grep .
}

every_public_name_is_in_the_reference() {
    sed -n 's/^### //p' "$root/docs/reference.md" | grep -oE '\w+' |
        expect_every_name "is not in the reference"
}

every_public_name_has_a_man_page() {
    "$generate" man "$work" 0
    cd "$work"
    # A name's page must point to the page that has a heading for it.
    awk '/^\.so / { name = FILENAME; gsub(/^man3\/|\.3$/, "", name); target[name] = $2 }
         /^\.SS / { gsub(/,/, ""); for (i = 2; i <= NF; i++) home[$i] = FILENAME }
         END { for (name in target) if (target[name] == home[name]) print name }' man3/*.3 |
        expect_every_name "has no man page"
}

# Comments and strings do not count, nor do the tests that only compile.
every_public_function_and_macro_is_used_by_a_test() {
    find "$root/tests" -path "$root/tests/compile" -prune -o -name '*.[ch]' -exec cat {} + |
        sed -E 's/"([^"\\]|\\.)*"//g; s://.*::' | grep -oE '\b(goro|GORO)_\w+' |
        expect_every_name "is used by no test"
}

the_reference_is_up_to_date() {
    "$generate" markdown >"$work/reference.md"
    diff -U1 "$root/docs/reference.md" "$work/reference.md" || ! echo "FAILED: run make reference"
}

a_declaration_without_a_comment_is_refused() {
    printf '// A header.\n\n// One.\nGORO_API int goro_one(void);\n' >"$work/sample.h"
    HEADERS=$work "$generate" markdown | grep -x '### goro_one'
    printf '\nGORO_API int goro_two(void);\n' >>"$work/sample.h"
    if HEADERS=$work "$generate" markdown 2>"$work/errors"; then return 1; fi
    grep 'sample.h:6: goro_two has no comment' "$work/errors"
}

"$1"
