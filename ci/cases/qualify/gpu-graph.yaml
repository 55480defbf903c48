case: 1
about: A graph of 20 kernels, launched 10 times.
workload: stress
args: graph
requires: gpu
timeout: 120
expect: [kernel, copy]
profiler:
  rocprofv3:
    requires: {gpu: amd}
    options: --hip-runtime-trace
    mode: [trace, other_formats]
  rocprof-sys: {environment: [target, database], requires: {gpu: amd}, expect: kernel}
  # Without the option it records a graph as a whole.
  nsys: {requires: {gpu: nvidia}, options: --cuda-graph-trace=node}
