case: 1
about: The seven small programs, under every profiler that can see them.
workload:
  all2all:
    env: {ROCPROFSYS_DEBUG: ON, ROCPROFSYS_VERBOSE: 3, ROCPROFSYS_DL_VERBOSE: 3}
  allgather:
  allreduce: {marks: smoke}
  bcast:
    xfail:
      - {profiler: eztrace, versions: 2.0 to 2.2.1, finding: wrong-argument, name: MPI_Irecv, says: "*no arguments*", min_ranks: 2}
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
      sys_run:
  # It has no MPI tracing, but sees the range around each call.
  rocprofv3: {expect: marker}
  nsys: {expect: [mpi, marker]}
  others:
xfail:
  # Under MPICH the ranks start their clocks so close together that they agree in some runs.
  - {profiler: eztrace, versions: 2.0 to 2.2.1, finding: clock-skew, min_ranks: 2,
     sometimes: {mpi_implementation: mpich}}
