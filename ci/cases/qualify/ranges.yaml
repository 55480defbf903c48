case: 1
about: Ranges outside MPI's lifetime, nested deeply, overlapping, and ending on another thread.
workload: stress
args: ranges
ranks: 2
timeout: 120
profiler:
  uftrace: {expect: mpi}
  rocprof-sys: {expect: marker, environment: [ranges, database], provokes: rocprof-sys/ends-at-finalize}
  rocprofv3:
    expect: marker
    mode:
      trace:
      other_formats: {provokes: rocprofv3/crossed-ranges}
  others: {expect: marker}
