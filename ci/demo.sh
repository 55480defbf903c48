#!/bin/sh
# Runs one workload under two real profilers, and lets the checker judge both.
#
# Usage: ci/demo.sh BIN_DIR WORK_DIR
set -eu

PATH=$1:$PATH
work=$2
mpirun=${MPIRUN:-mpirun}

# Open MPI refuses root, and more ranks than cores, unless told.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
unset TRACEWITNESS_OUT

if "$mpirun" --version 2>&1 | grep -q HYDRA; then
    module=mpich rank=PMI_RANK
else
    module=openmpi rank=OMPI_COMM_WORLD_RANK
fi

# Prints a command line, then runs it.
show() {
    echo "\$ $1"
    sh -c "$1"
}

# Starts a part of the demo in an empty directory.
begin() {
    rm -rf "${work:?}/$1"
    mkdir -p "$work/$1"
    cd "$work/$1"
    printf '\n== %s, in %s\n' "$2" "$PWD"
}

begin uftrace "uftrace: does it record every MPI call?"
show "$mpirun -np 2 sh -c 'uftrace record --force --no-event -F \"^MPI_\" -d rank.\$$rank allreduce --iterations 30'"
for dir in rank.0 rank.1; do
    show "uftrace dump -d $dir --chrome > $dir/trace.json"
done
show "checker verify ."

begin eztrace "EZTrace: can its ranks' times be compared?"
show "$mpirun -np 2 eztrace -t $module allreduce --iterations 30"
status=0
show "checker verify ." > verdict.txt || status=$?
cat verdict.txt
echo
if [ "$status" = 0 ]; then
    echo "uftrace told the truth. So did EZTrace: its ranks' clocks agreed in this run."
elif [ "$status" = 1 ] && ! grep '^error\[' verdict.txt | grep -qv '^error\[clock-skew\]'; then
    echo "uftrace told the truth. EZTrace's clock skew, a known defect, was caught: that FAIL is right."
else
    echo "The checker found more than EZTrace's known clock skew." >&2
    exit 1
fi
