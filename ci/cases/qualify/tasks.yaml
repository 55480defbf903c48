case: 1
about: Thousands of OpenMP tasks.
workload: stress-openmp
args: tasks
threads: 2
timeout: 120
expect: openmp
profiler:
  rocprof-sys: {environment: ompt}
  rocprofv3: {expect: marker}
  others:
