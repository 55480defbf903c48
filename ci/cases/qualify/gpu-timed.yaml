case: 1
about: Kernels that time themselves, of many lengths and shapes, and copies on two streams.
workload: stress
args: timed
requires: gpu
timeout: 120
expect: [kernel, copy]
profiler:
  rocprofv3:
    requires: {gpu: amd}
    options: [--hip-runtime-trace, --stats]
    mode: [trace, other_formats]
  rocprof-sys: {environment: [target, database], requires: {gpu: amd}, expect: kernel}
  nsys: {requires: {gpu: nvidia}}
