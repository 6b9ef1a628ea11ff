#!/bin/bash
# links.sh PAGE... checks that each relative link leads to a file, and to a heading if it names one.
set -euo pipefail
export LC_ALL=C

outside_code() {
    awk '/^ *```/ { fenced = !fenced; next } !fenced' "$1"
}

anchors() {
    outside_code "$1" | sed -nE '/^#+ /{s/^#+ //; s/[^-A-Za-z0-9_ ]//g; s/ /-/g; s/.*/\L&/p}'
}

status=0
for page in "$@"; do
    while IFS='#' read -r path anchor; do
        target=$page
        [ -z "$path" ] || target=$(dirname "$page")/$path
        if [ ! -e "$target" ]; then
            echo "$page: FAILED: there is no $path"
            status=1
        elif [ "$anchor" ] && ! grep -qxF -- "$anchor" <<<"$(anchors "$target")"; then
            echo "$page: FAILED: there is no heading for $path#$anchor"
            status=1
        fi
    done < <(outside_code "$page" | grep -oP '\]\(\K(?![a-z]+:)[^) ]+(?=\))')
done
exit $status
