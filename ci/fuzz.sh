#!/bin/sh
# Fuzzes the checker's parsers with libFuzzer, with overflow checks on. Each directory in
# fuzz/seeds.tar.xz has the name of a file, which chooses the parser, and holds its first inputs.
# The corpus, and any input that fails, stay in target/fuzz.
#
# Usage: ci/fuzz.sh INPUTS [NAME...]
set -eu
cd "$(dirname "$0")/.."

inputs=${1:?give the number of inputs for each parser}
shift
dir=${CARGO_TARGET_DIR:-target}/fuzz
host=$(rustc --print host-tuple)

# With --target, the flags do not reach build scripts, which have no libFuzzer to link.
RUSTFLAGS="-C overflow-checks -C debug-assertions -C passes=sancov-module \
    -C llvm-args=-sanitizer-coverage-level=3 -C llvm-args=-sanitizer-coverage-inline-8bit-counters \
    -C llvm-args=-sanitizer-coverage-pc-table -C llvm-args=-sanitizer-coverage-trace-compares" \
    cargo build --locked --release -p tracewitness-fuzz --target "$host" --target-dir "$dir"

mkdir -p "$dir/corpus"
tar -xf fuzz/seeds.tar.xz -C "$dir/corpus"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

# shellcheck disable=SC2046 # The names have no blanks.
[ $# -gt 0 ] || set -- $(ls "$dir/corpus")
for name in "$@"; do
    echo "== $name"
    FUZZ_FILE=$scratch/$name "$dir/$host/release/fuzz" -runs="$inputs" -timeout=20 \
        -entropic_scale_per_exec_time=1 -artifact_prefix="$dir/$name-" "$dir/corpus/$name"
done
