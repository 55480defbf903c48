#!/bin/sh
# Copies built programs into a tree that works wherever it lies.
#
# Usage: ci/install.sh BIN_DIR PREFIX
set -eu

[ $# = 2 ] || { echo "Usage: $0 BIN_DIR PREFIX" >&2; exit 2; }
bin=$(cd "$1" && pwd)
prefix=$2
root=$(dirname "$0")/..
# launch looks for the workloads beside itself, and names such as `reduce` stay off the PATH.
own=$prefix/libexec/tracewitness

mkdir -p "$own" "$prefix/bin" "$prefix/include" "$prefix/share/doc/tracewitness/docs"
for source in "$root"/workloads/src/bin/*.rs; do
    name=$(basename "$source" .rs)
    install "$bin/$name" "$own"
    [ ! -L "$bin/mpi-$name" ] || ln -sf "$name" "$own/mpi-$name"
    # Cargo keeps the libraries of earlier builds too, so each program is asked for its own.
    grep -aoP "\\Q$bin\\E/build/[\\w-]+/out/lib[\\w-]+\\.so" "$bin/$name" | sort -u |
        xargs -r -d '\n' install -t "$own"
done

for tool in checker launch; do
    install "$bin/$tool" "$own"
    ln -sf "../libexec/tracewitness/$tool" "$prefix/bin/$tool"
    for file in "bash-completion/completions/$tool" "zsh/site-functions/_$tool" "fish/vendor_completions.d/$tool.fish"; do
        mkdir -p "$prefix/share/$(dirname "$file")"
        "$bin/$tool" completions "${file%%[-/]*}" > "$prefix/share/$file"
    done
done

install "$bin/witness" "$own"
ln -sf ../libexec/tracewitness/witness "$prefix/bin/witness"

install "$root/ci/amd.sh" "$own"
ln -sf ../libexec/tracewitness/amd.sh "$prefix/bin/tracewitness-test-amd"

install -m 644 "$root"/ledger/include/* "$prefix/include"
install -m 644 "$root/README.md" "$root/LICENSE" "$prefix/share/doc/tracewitness"
install -m 644 "$root"/docs/* "$prefix/share/doc/tracewitness/docs"
