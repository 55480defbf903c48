case: 1
about: The offload programs on whatever device there is, and the host's side of them.
workload:
  openmp-target:
    expect: openmp
    # Under uftrace, libomptarget finds its plugins only through LD_LIBRARY_PATH.
    profiler:
      eztrace: {requires: {links: libomp}}
  openmp-fortran-offload: {marks: fortran, args: --allow-host}
threads: 2
marks: pre_checkin
timeout: 120
