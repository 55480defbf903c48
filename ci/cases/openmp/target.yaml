case: 1
about: Target offload from each thread of a team.
workload: openmp-target
args: [--require-gpu]
threads: 2
marks: rocm
requires: {gpu: amd, build_only: true}
environment: [target, rocpd]
expect: [openmp, kernel]
profiler:
  rocprof-sys:
    requires: {profiler_min_version: 1.0, links: libomp}
    mode: [sampling, sys_run]
