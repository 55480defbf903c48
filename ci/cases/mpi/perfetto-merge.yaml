case: 1
about: rocprof-sys merges the ranks' traces.
workload: mpi-example
ranks: 2
environment: base
env:
  ROCPROFSYS_VERBOSE: 1
  ROCPROFSYS_TRACE_LEGACY: ON
  ROCPROFSYS_PERFETTO_COMBINE_TRACES: ON
  # Only traces in one directory are merged.
  ROCPROFSYS_OUTPUT_PATH: "{out}"
timeout: 120
expect: mpi
profiler: rocprof-sys
mode:
  baseline:
  sampling:
  binary_rewrite:
    options: [-e, -v, 2, --label, file, line, --min-instructions, 0]
    pass: 'Successfully executed: .+rocprof-sys-merge-output\.sh'
    fail: [Script not found, Failed to execute]
  sys_run:
