case: 1
about: A target region that a Fortran compiler built.
workload: openmp-fortran-offload
args: [--require-gpu]
threads: 2
marks: fortran
requires: gpu
environment: target
env: {ROCPROFSYS_COUT_OUTPUT: ON}
expect: kernel
profiler:
  rocprof-sys:
    requires: {gpu: amd, profiler_min_version: 1.0}
    mode:
      sampling:
      binary_rewrite:
        options: [-e, -v, 2, --instrument-loops]
        environment: instrumented
        contains: {file: rank.0/wall_clock*.txt, pattern: '(>>> |\|_)tracewitness_workloads::'}
        pass: omp_offloading
      runtime_instrument:
        options: [-e, -v, 2, --label, return, args, -MI, libomptarget]
        environment: instrumented
        contains: {file: rank.0/wall_clock*.txt, pattern: '(>>> |\|_)tracewitness_workloads::'}
        marks: [slow, serialize]
        pass: omp_offloading
      sys_run:
        pass: omp_offloading
  rocprofv3: {requires: {gpu: amd}}
  nsys: {requires: {gpu: nvidia}}
