#!/bin/sh
# Builds the package under build/, and runs the benchmark inside it.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../../..
out=$root/build/benchmarks/typescript

mkdir -p "$out"
cp -R "$root/generated/typescript/." "$here/dispatch.mjs" "$out"
cd "$out"
[ -d node_modules ] || npm install --ignore-scripts --no-package-lock >&2
npm run --silent build >&2
exec node dispatch.mjs
