case: 1
about: Every region, share and barrier of the solvers, under every profiler that can see them.
workload: [openmp-cg, openmp-lu]
args: [--class, S]
threads: [2, 3]
marks: [pre_checkin, qualify]
timeout: 120
pass: Verification += +SUCCESSFUL
expect: openmp
profiler:
  uftrace:
  # These need OMPT, which GCC's runtime lacks.
  rocprof-sys: {environment: [ompt, database], requires: {links: libomp}}
  others: {requires: {links: libomp}}
