case: 1
about: Duplicated and split communicators, on a second thread.
workload: mpi-example
args: [--delay, 0]
ranks: [2, 4]
marks: pre_checkin
timeout: 120
expect: mpi
profiler:
  rocprof-sys: {environment: mpip}
  rocprofv3: {expect: marker}
  nsys: {expect: [mpi, marker]}
  others:
xfail:
  # Under MPICH the ranks start their clocks so close together that they agree in some runs.
  - {profiler: eztrace, versions: 2.0 to 2.2.1, finding: clock-skew, min_ranks: 2,
     sometimes: {mpi_implementation: mpich}}
  - {profiler: eztrace, versions: 2.0 to 2.2.1, finding: wrong-argument, says: "*communicator is the world*", min_ranks: 2}
