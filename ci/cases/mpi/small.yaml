case: 1
about: The seven small programs, under every profiler that can see them.
workload:
  all2all:
    env: {ROCPROFSYS_DEBUG: ON, ROCPROFSYS_VERBOSE: 3, ROCPROFSYS_DL_VERBOSE: 3}
  allgather:
  allreduce: {marks: smoke}
  bcast:
    provokes: {defect: eztrace/wait-without-message, only_if: {min_ranks: 2}}
  reduce:
  scatter-gather:
  send-recv:
args: [30]
ranks: 2
marks: [pre_checkin, qualify]
environment: mpip
timeout: 120
expect: mpi
profiler:
  rocprof-sys:
    mode:
      binary_rewrite:
        options: [-e, -v, 2, --label, file, line, --min-instructions, 0]
        environment: instrumented
        contains: {file: rank.0/wall_clock*.txt, pattern: '(>>> |\|_)tracewitness_workloads::'}
      sys_run:
  # It has no MPI tracing, but sees the range around each call.
  rocprofv3: {expect: marker}
  nsys: {expect: [mpi, marker]}
  others:
provokes:
  # Under MPICH the ranks start their clocks so close together that they agree in some runs.
  - {defect: eztrace/clock-skew, only_if: {min_ranks: 2}, sometimes: {mpi_implementation: mpich}}
