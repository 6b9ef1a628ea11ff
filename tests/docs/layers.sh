#!/bin/bash
# layers.sh PAGE SOURCE_FOLDER OBJECT... checks that each folder of the source includes and calls
# only those that come before it in the page's table of layers. What sched/hooks declares is exempt.
set -euo pipefail
export LC_ALL=C
page=$1
source=$2

# Prints "LAYER USED_LAYER WHERE" for each include.
includes() {
    (cd "$source" && grep -rHo '^#include "[a-z]*/' -- *) |
        sed -E 's|^([a-z]+)/([^:]*):#include "(.*)/$|\1 \3 \1/\2|'
}

# The same for each symbol that one object takes from another.
calls() {
    nm --quiet --extern-only --print-file-name --portability "$@" |
        awk -v hooks="$(grep -hoE '\bgoro__\w+' "$source"/sched/hooks/*.h | xargs)" '
            { sub(/.*\.dir\/(\.\/)?src\//, ""); layer = $1; sub(/\/.*/, "", layer) }
            $3 ~ /[Uw]/ { user[NR] = layer; name[NR] = $2; file[NR] = $1; next }
            { home[$2] = layer }
            END {
                for (i in user) {
                    if (name[i] in home && !index(" " hooks " ", " " name[i] " ")) {
                        print user[i], home[name[i]], file[i] name[i]
                    }
                }
            }'
}

layers=$(sed -n '/^| Folder /,/^$/p' "$page" | cut -d '|' -f 2 | grep -oE '[a-z]+' | xargs)
{ includes && calls "${@:3}"; } | awk -v layers="$layers" '
    BEGIN { for (i = split(layers, list); i > 0; i--) rank[list[i]] = i }
    !($1 in rank) { print "FAILED: " $1 " is not in the table"; failed = 1; exit }
    rank[$2] > rank[$1] { print "FAILED: " $1 " uses " $2 ", in " $3; failed = 1 }
    END { exit failed }'
