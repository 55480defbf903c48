#!/bin/sh
# Runs all that needs an AMD GPU, goes on after failures, and leaves one archive to send back. It
# builds nothing: the tools and the workloads must lie beside it, as `make gpu-bundle` and
# `make install` leave them.
#
# Needs ROCm with RCCL, an MPI launcher, and rocprofv3 and rocprof-sys on the PATH. MARKS narrows the
# cases, as in MARKS='not slow'. The results go into a new directory below DIR.
#
# Usage: amd.sh [DIR]
# Exit codes: 0 every check passed, 1 one failed, 2 wrong usage, 77 one was skipped, or there is no
# AMD GPU.
set -eu

case $#:${1:-} in
0: | 1:[!-]*) ;;
*) echo "Usage: $0 [DIR]" >&2; exit 2 ;;
esac
own=$(dirname "$(readlink -f "$0")")
for tool in launch checker openmp-target; do
    [ -x "$own/$tool" ] || { echo "$0: $tool is not beside it; 'make test-amd' builds and runs it" >&2; exit 2; }
done
PATH=$own:$PATH:${ROCM_PATH:-/opt/rocm}/bin

machine=$(launch doctor --quick --json) || exit 2
if ! printf %s "$machine" | grep -q '"gpus":\[[^]]*"gfx'; then
    echo "SKIPPED: no AMD GPU was found, so nothing was tested. 'launch doctor' shows what is here."
    exit 77
fi
mkdir -p "${1:-.}"
work=$(mktemp -d "$(cd "${1:-.}" && pwd)/tracewitness-amd-XXXXXX")
echo "The results go to $work"

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
unset TRACEWITNESS_OUT
for_amd="not (cuda or nvshmem or nsys)${MARKS:+ and ($MARKS)}"
passed=0 failed=0 skipped=0
trap 'echo "Interrupted. To pack what is there: launch bundle $work -o $work.tar.gz"; exit 130' INT TERM

# `launch bundle` takes files that are called log, so the summary is one too.
say() {
    printf '%s\n' "$*" | tee -a "$work/log"
}

# check NAME COMMAND...: runs it in a directory of that name, and shows how it ended.
check() {
    name=$1 log=$work/$1/log code=0
    shift
    mkdir "$work/$name"
    echo "+ $*" > "$log"
    (cd "$work/$name" && "$@") < /dev/null >> "$log" 2>&1 || code=$?
    case $code in
    0) passed=$((passed + 1)) word='ok     ' ;;
    77) skipped=$((skipped + 1)) word=SKIPPED ;;
    *) failed=$((failed + 1)) word='FAILED ' ;;
    esac
    # launch puts paths after its totals.
    last=$(grep -E '^(PASS|FAIL|SKIP)[A-Z]*: ' "$log" || sed '1d; /^$/d' "$log")
    say "$word $name: $(printf '%s\n' "$last" | tail -n 1 | cut -c 1-160)"
}

# alone NAME WORKLOAD ARGUMENT...: without a profiler.
alone() {
    name=$1
    shift
    check "$name" env OMP_NUM_THREADS=2 timeout -k 10 600 "$@" --no-ledger
}

# cases NAME MARKS COMMAND OPTION...
cases() {
    name=$1 marks=$2
    shift 2
    check "$name" launch "$@" --out run -m "$marks and $for_amd"
}

mkdir "$work/machine"
{ launch doctor; uname -srm; timeout 60 rocminfo; } > "$work/machine/log" 2>&1 || true
[ -z "${MARKS:-}" ] || say "Only the cases that are: $MARKS"

alone vmul-hip openmp-target --backend hip
alone vmul-odd-size openmp-target --backend hip --elements 1027 --threads 5
alone vmul-bandwidth openmp-target --backend hip --bandwidth --elements 134217728
alone vmul-offload openmp-target --backend omp --require-gpu
alone fortran-offload openmp-fortran-offload
# The sweep's strides, a broadcast, and others that fit no constant of the model.
alone lds-latencies lds-latency --backend hip --strides 1,2,4,8,16,0,3,5,32 --json
alone lds-model lds-latency --backend hip --tolerance 1
cases rocshmem rocshmem run

# A case that lacks its GPU or its back end must not go by as a skip.
needs=amd,gpu,mpi,workloads,runtime
cases baseline 'gpu and not rocshmem and not calibrated' run --profiler baseline --require $needs
for profiler in rocprofv3 rocprof-sys; do
    cases "$profiler" 'gpu and not rocshmem and not qualify' run --profiler "$profiler" --require $needs
    cases "qualify-$profiler" qualify qualify --profiler "$profiler" --require $needs
done
say "$passed passed, $failed failed, $skipped skipped"

# With exit code 1 the archive is written, and says which of its verdicts differs.
launch bundle "$work" -o "$work.tar.gz" > "$work.bundle.log" 2>&1 || [ $? = 1 ] ||
    { cat "$work.bundle.log" >&2; echo "No archive could be made of $work" >&2; exit 1; }
rm "$work.bundle.log"
echo "Please send $work.tar.gz. It holds no environment, and its BUNDLE.txt lists what was left out."
[ "$failed" = 0 ] || exit 1
[ "$skipped" = 0 ] || exit 77
