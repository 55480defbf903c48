case: 1
about: rocprofv3 traces the on-stream operations of rocSHMEM.
workload: rocshmem-demo
backend: rocshmem
ranks: 2
marks: integration-tests
# ROCm's rocSHMEM opens Open MPI's library at run time.
requires: {gpu: amd, mpi_implementation: openmpi}
env:
  OMPI_ALLOW_RUN_AS_ROOT: 1
  OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: 1
timeout: 60
expect: shmem
profiler:
  rocprofv3:
    # ROCm's validator knows the files by this name.
    options: [-o, out, --log-level, env]
    files:
      - "{workload}-trace/rank.{rank}/out_results.json"
      - "{workload}-trace/rank.{rank}/out_results.db"
