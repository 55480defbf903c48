case: 1
about: A process with a child ends by SIGTERM. It must end in time, and its trace must have all so far.
workload: stress
args: [signal, term]
ends_by: SIGTERM
timeout: 20
profiler:
  uftrace: {expect: mpi}
  # It reports a signal that it has caught as an error.
  rocprof-sys: {expect: marker, environment: [ranges, database], abort_patterns: false}
  others: {expect: marker}
provokes:
  - nsys/lost-at-signal
  - rocprofv3/signal-waits-for-children
  - rocprof-sys/lost-at-sigterm
