case: 1
about: A flat profile lists the calls in the order of their first appearance.
workload: mpi-example
ranks: 2
environment: flat
env:
  ROCPROFSYS_USE_SAMPLING: OFF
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
