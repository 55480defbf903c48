case: 1
about: Samples are kept in memory, and still reach the output.
workload: openmp-cg
threads: 2
marks: no_tmp_files
requires: {profiler_min_version: 1.0}
environment: no-tmp
profiler: rocprof-sys
mode: sampling
# OMPT is off, so the ledger can only show that the result is right.
expect: []
pass:
  - sampling_percent\.(json|txt)
  - sampling_cpu_clock\.(json|txt)
  - sampling_wall_clock\.(json|txt)
files: ["rank.0/sampling_percent.*", "rank.0/sampling_cpu_clock.*", "rank.0/sampling_wall_clock.*"]
checks:
  - file: rank.0/perfetto-trace*.p*
    checker: [perfetto, -i, "{file}"]
