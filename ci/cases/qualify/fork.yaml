case: 1
about: Forked children, one of which outlives its parent.
workload: stress
args: fork
timeout: 60
profiler:
  uftrace: {expect: mpi}
  nsys: {expect: marker, options: [--trace-fork-before-exec=true]}
  rocprof-sys: {expect: marker, environment: [ranges, database]}
  rocprofv3: {expect: marker, mode: [trace, other_formats]}
  others: {expect: marker}
provokes: [rocprofv3/fork, rocprof-sys/forked-children]
