case: 1
about: 24 allocations of known sizes, and their frees.
workload: stress
args: allocations
requires: gpu
timeout: 120
expect: memory
profiler:
  rocprofv3: {requires: {gpu: amd, profiler_min_version: 0.6}, mode: [trace, other_formats]}
  nsys: {requires: {gpu: nvidia}, options: --cuda-memory-usage=true}
