#!/bin/sh
# Keeps tests from going quiet.
#
# Usage: ci/tests.sh run LOG COMMAND...  runs a `cargo test`, and fails if it ran no test. Each test
#                                        gets a line in LOG, which says whether it ran.
#        ci/tests.sh audit LOG LIST      holds LOG against a list like ci/tests.list.
set -eu

run() {
    log=$1
    shift
    work=$(mktemp -d)
    trap 'rm -r "$work"' EXIT
    {
        status=0
        CARGO_TERM_COLOR=never CARGO_TERM_QUIET=false "$@" 2>&1 || status=$?
        echo "$status" > "$work/status"
    } | tee "$work/output"
    # A test is named after its program, whose file name ends in a hash.
    awk '$1 == "Running" { program = $NF; sub(/.*\//, "", program); sub(/-[0-9a-f]+\)$/, "", program) }
        $1 == "test" && $3 == "..." { print ($4 ~ /^ignored/ ? "ignored" : "ran"), program "::" $2 }' \
        "$work/output" > "$work/tests"
    mkdir -p "$(dirname "$log")"
    cat "$work/tests" >> "$log"
    status=$(cat "$work/status")
    [ "$status" = 0 ] || exit "$status"
    grep -q '^ran ' "$work/tests" || { echo "error: no test was selected by: $*" >&2; exit 1; }
}

audit() {
    awk 'FILENAME == ARGV[1] { if ($1 == "ran") ran[$2]; else ignored[$2]; next }
        $1 == "required" { required[$2] }
        $1 == "optional" { optional[$2] }
        function fail(reason) { print "error: " reason; failed = 1 }
        END {
            for (pattern in required) {
                found = 0
                for (test in ran) if (test ~ pattern) found = 1
                if (!found) fail("no test ran that matches " pattern)
            }
            for (test in ignored) {
                excused = test in ran
                for (pattern in optional) if (test ~ pattern) excused = 1
                if (!excused) fail(test " was ignored, and " ARGV[2] " does not allow that")
            }
            exit failed
        }' "$1" "$2" >&2
}

case ${1:-} in
    run) shift && run "$@" ;;
    audit) audit "$2" "$3" ;;
    *) echo "Usage: $0 run LOG COMMAND... | audit LOG LIST" >&2 && exit 2 ;;
esac
