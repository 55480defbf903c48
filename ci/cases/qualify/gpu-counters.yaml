case: 1
about: The waves that are counted for 200 kernels must follow from their shapes.
workload: stress
args: shapes
requires: gpu
timeout: 120
expect: kernel
profiler:
  rocprofv3:
    requires: {gpu: amd, profiler_min_version: 0.5}
    options: [--pmc, SQ_WAVES]
    mode:
      trace:
      other_formats: {files: "{workload}-trace/rank.{rank}/*_counter_collection.csv"}
