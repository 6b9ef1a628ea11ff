#!/bin/sh
# demo.sh BUILD: a short tour of the examples, which must have been built in the folder BUILD.
set -eu

if [ $# -ne 1 ] || [ ! -x "$1/examples/pipeline" ]; then
    echo "usage: demo.sh BUILD, a folder in which the examples are built; make demo does both" >&2
    exit 2
fi
programs=$(cd "$1/examples" && pwd)
cd "$(dirname "$0")/.."

heading() {
    printf '\n== %s (examples/%s.c)\n' "$2" "$1"
}

heading pipeline "Three stages: count, square, print"
"$programs/pipeline"

heading sieve "A goroutine for each prime"
"$programs/sieve"

heading abc "Three goroutines take turns"
"$programs/abc"

heading million "A crowd; with no argument it is a million"
"$programs/million" 100000

heading wordcount "The wordiest files of this repository, counted on all cores"
set --
for entry in *; do
    [ -n "$(find "./$entry" -name CMakeCache.txt)" ] || set -- "$@" "$entry"
done
counts=$("$programs/wordcount" "$@")
printf '%s\n' "$counts" | sort -n | tail -n 6
