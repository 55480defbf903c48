case: 1
about: A parallel region as the program's last act.
workload: stress-openmp
args: last-region
threads: 2
timeout: 120
expect: openmp
profiler:
  rocprof-sys: {environment: ompt}
  rocprofv3: {expect: marker}
  others:
