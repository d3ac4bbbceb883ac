#!/bin/sh
# Builds the benchmark under build/, and runs it.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../../..
out=$root/build/benchmarks/rust
compile() { rustc --edition 2021 -C opt-level=3 --out-dir "$out" "$@"; }

compile --crate-type rlib --crate-name kernbind "$root/generated/rust/src/lib.rs"
compile --extern kernbind="$out/libkernbind.rlib" "$here/dispatch.rs"
exec "$out/dispatch"
