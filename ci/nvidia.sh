#!/bin/sh
# Holds Nsight Systems against the workloads on an NVIDIA GPU, and the LDS model against Nsight
# Compute's counters. It builds nothing: `make gpu-bundle` collects what BIN_DIR must hold, and
# the workloads must have been built with libomp.
#
# Needs nsys, ncu and Open MPI's mpirun on the PATH, NCCL where the loader finds it, and NVSHMEM
# (in NVSHMEM_HOME, if the loader does not find it). Each check leaves its files in a directory of its name.
#
# Usage: ci/nvidia.sh BIN_DIR WORK_DIR
set -eu

[ $# = 2 ] || { echo "Usage: $0 BIN_DIR WORK_DIR" >&2; exit 2; }
PATH=$(cd "$1" && pwd):$PATH
for tool in checker openmp-target stress nsys ncu mpirun; do
    command -v "$tool" > /dev/null || { echo "$0: $tool is not on the PATH" >&2; exit 2; }
done
mkdir -p "$2"
work=$(cd "$2" && pwd)

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMP_NUM_THREADS=2 NVSHMEM_NVTX=all NVSHMEM_REMOTE_TRANSPORT=none
unset TRACEWITNESS_OUT
# The sweep's strides, a broadcast, and others that fit no constant of the model.
strides=1,2,4,8,16,0,3,5,32
failed=0

# check NAME FUNCTION ARGUMENT...: runs it in an empty directory, and shows its last line.
check() {
    name=$1
    shift
    rm -rf "${work:?}/$name"
    mkdir "$work/$name"
    if (cd "$work/$name" && "$@") > "$work/$name.log" 2>&1; then
        echo "ok      $name: $(tail -n 1 "$work/$name.log")"
    else
        failed=$((failed + 1))
        echo "FAILED  $name"
        tr '\r' '\n' < "$work/$name.log" | grep -v '^\[[0-9]/[0-9]\]' | tail -n 20
    fi
}

# traced RANKS TRACE LAYERS [NSYS_OPTION...] WORKLOAD...: the trace must hold those layers, without a
# warning.
traced() {
    ranks=$1 trace=$2 layers=$3
    shift 3
    seq -f rank.%g 0 $((ranks - 1)) | xargs mkdir
    set -- mpirun -np "$ranks" --bind-to none nsys profile -t "$trace" -s none --cpuctxsw=none \
        -o 'rank.%q{OMPI_COMM_WORLD_RANK}/out' --export=sqlite "$@"
    echo "$*" > command.txt
    timeout 300 "$@" && checker verify . --strict --expect "$layers"
}

# verified PROPERTIES TRACE LAYERS ...: as `traced` with one rank, and the kernels' line of the report
# must begin with those properties, so that a check cannot fall silent.
verified() {
    properties=$1
    shift
    traced 1 "$@" && checker verify . | grep "^kernel: verified: $properties"
}

# can_run NAME WORKLOAD...: a workload that exits with 77 is listed as skipped.
can_run() {
    name=$1 code=0
    shift
    "$@" --no-ledger > "$work/$name.log" 2>&1 || code=$?
    [ "$code" = 77 ] || return 0
    echo "SKIPPED $name: $(tail -n 1 "$work/$name.log")"
    return 1
}

# The OpenMP compilers may have been unable to build for this GPU.
traced_if_built() {
    name=$1 layers=$2
    shift 2
    if can_run "$name" "$@"; then
        check "$name" traced 1 cuda,nvtx,openmp "$layers" "$@"
    fi
}

latencies() {
    lds-latency --no-ledger --strides $strides --json > report.json &&
        grep -o '"total_delta.*"verdict":"verified"' report.json
}

# The banks of another GPU must not pass for this one's.
wrong_model() {
    code=0
    lds-latency --no-ledger --arch gfx942 --tolerance 1 || code=$?
    [ "$code" = 1 ]
}

# Each kernel's wavefronts must be exactly the model's passes, times its warps and accesses. A
# writing kernel stores once more, to set its place up.
wavefronts() {
    counter=l1tex__data_pipe_lsu_wavefronts_mem_shared_op
    ncu --clock-control none --csv --print-units base --log-file ncu.csv \
        --metrics ${counter}_ld.sum,${counter}_st.sum \
        lds-latency --no-ledger --strides $strides --runs 1 --tolerance 1000 > report.txt || return
    accesses=$(lds-latency --model-only --arch sm_90 --json | sed 's/.*"accesses":\([0-9]*\).*/\1/')
    awk -v accesses="$accesses" '
        FILENAME == "report.txt" && match($0, /(read|write) b.* passes [0-9]+/) {
            split(substr($0, RSTART, RLENGTH), word, " ")
            name[++cases] = substr($0, RSTART, RLENGTH)
            expected[cases] = word[6] * substr(word[4], 4) / 32 * (accesses + (word[1] == "write"))
        }
        /lds_read_.*_ld\.sum|lds_write_.*_st\.sum/ {
            counted = $0
            sub(/.*","/, "", counted)
            gsub(/[^0-9.]/, "", counted)
            if (counted + 0 == expected[++kernels]) equal++
            else print name[kernels] ": counted " counted ", not " expected[kernels]
        }
        END {
            print equal + 0 " of " cases + 0 " cases equal the counter"
            exit !(cases > 0 && equal == cases && kernels == cases)
        }' report.txt ncu.csv
}

bandwidth() {
    openmp-target --no-ledger --backend cuda --bandwidth --elements 134217728 > report.txt &&
        awk '/ratio/ { all = all $0 "; "; if ($NF >= 0.95) fast++ } END { print all; exit fast != 3 }' report.txt
}

check openmp-target-cuda traced 1 cuda,nvtx,openmp kernel,copy,marker,openmp openmp-target --backend cuda
traced_if_built openmp-target-omp kernel,copy,marker,openmp openmp-target --backend omp --require-gpu
traced_if_built openmp-fortran-offload kernel,marker openmp-fortran-offload --require-gpu
check lds-latency traced 1 cuda,nvtx kernel,marker lds-latency
check kernels verified 'count, time, stream, correlation, shape, device' cuda kernel stress kernels --streams 4
check timed verified 'count, time, stream, correlation, shape, device; .* some names: duration' cuda kernel,copy stress timed
check shapes traced 1 cuda kernel stress shapes
check graph verified 'count, time, duration, correlation, shape, device' cuda kernel,copy --cuda-graph-trace=node stress graph
check workers traced 1 cuda kernel stress workers
check devices verified 'count, time, duration, stream, correlation, shape, device' cuda kernel,copy stress devices
check collective traced 1 cuda kernel stress collective
check allocations traced 1 cuda memory --cuda-memory-usage=true stress allocations
check rocshmem-demo-nvshmem traced 1 cuda,nvtx shmem,marker rocshmem-demo --backend nvshmem
check rocshmem-demo-openshmem traced 2 oshmem,nvtx shmem,marker rocshmem-demo --backend openshmem
check shmem-hello traced 2 oshmem shmem shmem_hello
check shmem-pingpong traced 2 oshmem shmem shmem_pingpong --shmem-init -n 100 -wfq
check allreduce traced 2 mpi,nvtx mpi,marker allreduce
check vmul-odd-size openmp-target --no-ledger --backend cuda --elements 1027 --threads 5
check vmul-bandwidth bandwidth
if can_run lds-latencies lds-latency --require-calibrated --strides 1; then
    check lds-latencies latencies
fi
check lds-wrong-model wrong_model
check lds-wavefronts wavefronts

[ "$failed" = 0 ] || { echo "$failed checks failed; their logs are in $work" >&2; exit 1; }
