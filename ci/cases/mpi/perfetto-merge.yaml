case: 1
about: rocprof-sys merges the ranks' traces.
workload: mpi-example
ranks: 2
environment: base
env:
  ROCPROFSYS_VERBOSE: 1
  # Only traces in one directory are merged.
  ROCPROFSYS_OUTPUT_PATH: "{out}"
timeout: 120
expect: mpi
profiler:
  rocprof-sys:
    requires: {profiler_min_version: 1.0.2}
    # The checker holds this file against every rank.
    files: merged.p*
    provokes: rocprof-sys/combined-trace-empty
    for_versions:
      before 1.6:
        env: {ROCPROFSYS_TRACE_LEGACY: ON, ROCPROFSYS_PERFETTO_COMBINE_TRACES: ON}
      # Its legacy writer no longer merges.
      from 1.6:
        env: {ROCPROFSYS_PERFETTO_COMBINE_TRACES: ON, ROCPROFSYS_MERGE_PERFETTO_FILES: ON}
mode:
  baseline:
  sampling:
  binary_rewrite:
    options: [-e, -v, 2, --label, file, line, --min-instructions, 0]
    environment: instrumented
    contains: {file: wall_clock*.txt, pattern: '(>>> |\|_)tracewitness_workloads::'}
    fail: [Script not found, Failed to execute]
    # Later versions merge without the script.
    for_versions:
      before 1.7: {pass: 'Successfully executed: .+rocprof-sys-merge-output\.sh'}
  sys_run:
