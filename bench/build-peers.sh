#!/bin/sh
# build-peers.sh MEASURE_LIBRARY: builds the runner and the twins in the current folder.
# Doing so outside CMake keeps Go and C++ out of every other target's configuration.
set -eu

measure=$1
sources=$(dirname "$0")
go=${GO:-go}

need_go() {
    echo "bench: $1. Put Go 1.26 or newer on PATH, or name it: make bench GO=/path/to/go" >&2
    echo "bench: $PWD/bench-goro runs goro's side alone." >&2
    exit 1
}

# Build with the installed Go alone: download nothing, and ignore any workspace around us.
export GOTOOLCHAIN=local GOPROXY=off GOWORK=off CGO_ENABLED=0

version=$("$go" version 2>/dev/null) || need_go "cannot run '$go'"
minor=$(echo "$version" | sed -n 's/.*go1\.\([0-9]*\).*/\1/p')
[ "${minor:-0}" -ge 26 ] || need_go "'$version' is too old for a fair comparison"
"$go" build -C "$sources" -buildvcs=false -o "$PWD/runner" ./runner
"$go" build -C "$sources" -buildvcs=false -o "$PWD/bench-go" ./go
"$go" build -C "$sources" -buildvcs=false -o "$PWD/servers/runner" ./servers/runner
"$go" build -C "$sources" -buildvcs=false -o "$PWD/servers/server-go" ./servers/go

if [ -x bench-fiber ] && [ -z "$(find "$sources/fiber" "$measure" -newer bench-fiber)" ]; then
    exit 0
fi
link() { ${CXX:-c++} -std=c++17 -O2 -DNDEBUG "$@" -lboost_fiber -lboost_context -pthread; }
if printf '#include <boost/fiber/type.hpp>\nint main() {}\n' | link -x c++ - -o fiber-probe 2>/dev/null
then
    link "$sources/fiber/fiber.cpp" "$measure" -o bench-fiber
fi
