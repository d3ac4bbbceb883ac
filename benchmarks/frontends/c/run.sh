#!/bin/sh
set -eu
here=$(cd "$(dirname "$0")" && pwd)
built="$here/../../../build/benchmarks/c"
mkdir -p "$built"
flags=$(kernbind library --cflags --libs)
eval "set -- $flags"
${CC:-cc} -O2 "$here/dispatch.c" "$@" -o "$built/dispatch"
exec "$built/dispatch"
