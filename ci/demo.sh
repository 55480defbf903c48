#!/bin/sh
# Two real profilers on LAMMPS, as the distribution built it. Both exit 0 and say nothing, but only
# one tells the truth. The demo fails unless the verdicts are those that it announces.
#
# Usage: ci/demo.sh BIN_DIR WORK_DIR
set -eu

[ $# = 2 ] || { echo "Usage: $0 BIN_DIR WORK_DIR" >&2; exit 2; }
input=$(cd "$(dirname "$0")/.." && pwd)/witness/tests/programs/in.melt
PATH=$(cd "$1" && pwd):$PATH
mkdir -p "$2"
cd "$2"
cp "$input" .
# launch takes the launcher of LAMMPS's MPI, whichever MPI the workloads have.
unset MPIRUN

# qualify PROFILER EXIT_CODE TITLE
qualify() {
    command="launch qualify --profiler $1 --out $1 -- lmp -in in.melt"
    printf '\n== %s\n$ %s\n' "$3" "$command"
    code=0
    $command || code=$?
    [ "$code" = "$2" ] || { echo "$0: launch exited with $code, not $2" >&2; exit 1; }
}

qualify uftrace 0 'uftrace has every MPI call that LAMMPS makes'
qualify eztrace 1 'EZTrace has the calls, but loses their messages'
# A broken set-up exits with 1 too.
grep -q '"eztrace/wait-without-message"' eztrace/run.json ||
    { echo "$0: EZTrace failed, but not for its lost messages" >&2; exit 1; }
printf '\nThe runs and their pages are in %s.\n' "$PWD"
