case: 1
about: Every kernel and copy of vmul, through each vendor's own runtime.
workload: openmp-target
threads: 2
marks: qualify
pass: Success
expect: [kernel, copy]
backend:
  hip:
    requires: {gpu: amd}
    profiler:
      rocprofv3: {mode: [trace, other_formats]}
  cuda:
    requires: {gpu: nvidia}
    profiler: nsys
