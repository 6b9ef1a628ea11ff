#!/bin/bash
# header.sh HEADER COMPILER [FLAG...] compiles a file that includes only HEADER, twice.
set -euo pipefail
printf '#include <%s>\n' "$1" "$1" | "${@:2}" -Werror -fsyntax-only -
