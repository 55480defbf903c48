case: 1
about: 400 tiny kernels on one stream, and then exit.
workload: stress
args: [kernels, --streams, 1]
requires: gpu
timeout: 120
expect: kernel
profiler:
  rocprofv3: {requires: {gpu: amd}, mode: [trace, other_formats]}
  rocprof-sys: {environment: [target, database], requires: {gpu: amd}}
  nsys: {requires: {gpu: nvidia}}
