case: 1
about: The flat profile again, with the MPI wrappers asked for by name.
workload: mpi-example
ranks: 2
environment: flat
env:
  ROCPROFSYS_USE_SAMPLING: OFF
  ROCPROFSYS_USE_MPIP: ON
  ROCPROFSYS_STRICT_CONFIG: OFF
timeout: 120
expect: mpi
profiler: rocprof-sys
mode:
  baseline:
  sampling:
  binary_rewrite:
    options: [-e, -v, 2, --label, file, line, args, --min-instructions, 0]
    environment: instrumented
    contains: {file: rank.0/wall_clock*.txt, pattern: '(>>> |\|_)tracewitness_workloads::'}
    pass: '>>> mpi-example\.inst.*>>> MPI_Init_thread.*>>> pthread_create.*>>> MPI_Comm_size.*>>> MPI_Comm_rank.*>>> MPI_Barrier.*>>> MPI_Alltoall'
  sys_run:
