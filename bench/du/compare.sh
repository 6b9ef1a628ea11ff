#!/bin/bash
# compare.sh BUILD_FOLDER [TREE]: times the du example beside the system's du and a Go twin, in
# turns and with a warm cache, and prints medians. It fails if their totals differ.
set -euo pipefail

build=$(realpath "$1")
tree=${2:-/usr}
rounds=5

GOTOOLCHAIN=local GOPROXY=off GOWORK=off CGO_ENABLED=0 \
    "${GO:-go}" build -C "$(dirname "$0")" -buildvcs=false -o "$build/du-go" .

run() {
    case $1 in
    du) du -sk "$tree" ;;
    goro-*) GOMAXPROCS=${1#*-} "$build/examples/du" "$tree" ;;
    go-*) GOMAXPROCS=${1#*-} "$build/du-go" "$tree" ;;
    esac
}

programs=(du goro-1 go-1 goro-2 go-2)
declare -A times
expected=$(run du)
for ((round = 0; round < rounds; round++)); do
    for program in "${programs[@]}"; do
        began=$(date +%s%N)
        total=$(run "$program")
        times[$program]+="$((($(date +%s%N) - began) / 1000000))"$'\n'
        if [ "$total" != "$expected" ]; then
            echo "$program says '$total', but du says '$expected'" >&2
            exit 1
        fi
    done
done

echo "$expected"
for program in "${programs[@]}"; do
    median=$(printf %s "${times[$program]}" | sort -n | sed -n "$((rounds / 2 + 1))p")
    printf '%-8s %6d ms\n' "$program" "$median"
done
