case: 1
about: A barrier whose least length is proved on every thread.
workload: stress-openmp
args: waits
threads: 2
timeout: 120
expect: openmp
profiler:
  rocprofv3:
    expect: marker
    for_versions:
      from 1.3.5: {expect: [openmp, marker], requires: {links: libomp}}
  uftrace:
  # These need OMPT, which GCC's runtime lacks.
  rocprof-sys: {environment: [ompt, database], requires: {links: libomp}}
  others: {requires: {links: libomp}}
provokes: rocprof-sys/ompt-tasks
