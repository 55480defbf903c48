case: 1
about: MPI calls on a second thread; each rank's files are named by rank, not by pid.
workload: mpi-example
ranks: 2
environment: base
env:
  ROCPROFSYS_VERBOSE: 1
timeout: 120
expect: mpi
profiler: rocprof-sys
mode:
  baseline:
  sampling:
  binary_rewrite:
    options: [-e, -v, 2, --label, file, line, return, args, --min-instructions, 0]
    environment: instrumented
    contains: {file: rank.0/wall_clock*.txt, pattern: '(>>> |\|_)tracewitness_workloads::'}
    pass: ['perfetto-trace-0\.(proto|pftrace)', 'wall_clock-0\.txt']
    fail: Outputting[^\n]*-[0-9]{2,}\.(proto|pftrace|txt|json)
    # That pattern takes rank 10 for a pid.
    requires: {max_ranks: 10}
  sys_run:
