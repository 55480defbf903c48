case: 1
about: rocprofv3 traces the nine on-stream operations of rocSHMEM.
workload: rocshmem-demo
backend: rocshmem
ranks: 2
marks: integration-tests
requires: {gpu: amd}
env:
  OMPI_ALLOW_RUN_AS_ROOT: 1
  OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: 1
timeout: 60
expect: shmem
profiler:
  rocprofv3:
    options: [--log-level, env]
    files:
      - "{workload}-trace/rank.{rank}/out_results.json"
      - "{workload}-trace/rank.{rank}/out_results.db"
