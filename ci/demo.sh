#!/bin/sh
# Two real profilers on LAMMPS, as the distribution built it. Both exit 0 and say nothing, and both
# are caught. The demo fails unless the verdicts are those that it announces.
#
# Usage: ci/demo.sh BIN_DIR WORK_DIR
set -eu

[ $# = 2 ] || { echo "Usage: $0 BIN_DIR WORK_DIR" >&2; exit 2; }
input=$(cd "$(dirname "$0")/.." && pwd)/witness/tests/programs/in.melt
PATH=$(cd "$1" && pwd):$PATH
mkdir -p "$2"
work=$(cd "$2" && pwd)
# Debian's LAMMPS is built with Open MPI, whichever MPI the workloads have.
mpirun=$(command -v mpirun.openmpi || echo "${MPIRUN:-mpirun}")
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe

# profile DIR TITLE PROFILER: the last is shell text, which may use $RANK.
profile() {
    printf '\n== %s\n$ mpirun -np 2 %s witness -- lmp -in in.melt\n' "$2" "$3"
    rm -rf "${work:?}/$1"
    mkdir "$work/$1"
    cd "$work/$1"
    cp "$input" .
    # EZTrace does not search the PATH.
    "$mpirun" -np 2 sh -c "RANK=\$OMPI_COMM_WORLD_RANK; exec $3 \"\$0\" -- lmp -in in.melt" \
        "$(command -v witness)" > output.txt 2>&1 || { cat output.txt; exit 1; }
    for data in rank.*; do
        [ ! -f "$data/task.txt" ] || uftrace dump -d "$data" --chrome > "$data/trace.json"
    done
}

# verify EXIT_CODE
verify() {
    echo '$ checker verify .'
    code=0
    checker verify . || code=$?
    [ "$code" = "$1" ] || { echo "$0: checker exited with $code, not $1" >&2; exit 1; }
}

# shellcheck disable=SC2016 # Each rank's shell expands it.
uftrace='uftrace record --force --no-event -F ^MPI_ -d rank.$RANK'

profile eztrace 'EZTrace has the calls, but loses messages and skews its clocks' 'eztrace -t openmpi'
verify 1
profile uftrace 'uftrace loses all calls that a shared library makes' "$uftrace"
verify 1
profile uftrace-libraries 'With one more option it has them all, and passes' "$uftrace --nest-libcall"
verify 0
printf '\nThe runs are in %s.\n' "$work"
