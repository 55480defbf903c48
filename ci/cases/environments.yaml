# The environments of rocprofiler-systems' tests, and three of our own. A tree given with --cases
# can use them too.
environments: 1
sets:
  omp:
    env:
      OMP_PROC_BIND: spread
      OMP_PLACES: threads
      OMP_NUM_THREADS: 2

  base:
    extends: omp
    env:
      LD_LIBRARY_PATH: "{workloads}"
      ROCPROFSYS_TRACE: ON
      ROCPROFSYS_PROFILE: ON
      ROCPROFSYS_TIME_OUTPUT: OFF
      ROCPROFSYS_USE_SAMPLING: ON
      ROCPROFSYS_USE_PROCESS_SAMPLING: ON
      ROCPROFSYS_FILE_OUTPUT: ON
      ROCPROFSYS_CI: ON
      ROCPROFSYS_USE_PID: OFF
      ROCPROFSYS_CONFIG_FILE: ""
      ROCPROFSYS_DEFAULT_MIN_INSTRUCTIONS: 64
      ROCPROFSYS_LOG_LEVEL: info
      ROCPROFSYS_SAMPLING_FREQ: 300
      ROCPROFSYS_SAMPLING_DELAY: 0.05
      ROCPROFSYS_SAMPLING_GPUS: all

  flat:
    extends: base
    env:
      ROCPROFSYS_COUT_OUTPUT: ON
      ROCPROFSYS_FLAT_PROFILE: ON
      ROCPROFSYS_COLLAPSE_PROCESSES: ON
      ROCPROFSYS_COLLAPSE_THREADS: ON
      ROCPROFSYS_TIMELINE_PROFILE: OFF
      ROCPROFSYS_SAMPLING_FREQ: 50
      ROCPROFSYS_TIMEMORY_COMPONENTS: wall_clock,trip_count

  mpip:
    extends: base
    env:
      ROCPROFSYS_USE_SAMPLING: OFF
      ROCPROFSYS_USE_PROCESS_SAMPLING: OFF
      ROCPROFSYS_USE_MPIP: ON
      ROCPROFSYS_DEBUG: OFF
      ROCPROFSYS_VERBOSE: 2
      ROCPROFSYS_DL_VERBOSE: 2
      ROCPROFSYS_LOG_LEVEL: trace

  ompt:
    extends: base
    env:
      ROCPROFSYS_USE_OMPT: ON
      ROCPROFSYS_TIMEMORY_COMPONENTS: wall_clock,trip_count,peak_rss

  target:
    extends: ompt
    env:
      ROCPROFSYS_ROCM_DOMAINS: hip_api,hsa_api,kernel_dispatch

  cpu-sampling:
    extends: ompt
    env:
      ROCPROFSYS_USE_OMPT: OFF
      ROCPROFSYS_USE_SAMPLING: ON
      ROCPROFSYS_USE_PROCESS_SAMPLING: OFF
      ROCPROFSYS_SAMPLING_CPUTIME: ON
      ROCPROFSYS_MONOCHROME: ON

  duration:
    extends: cpu-sampling
    env:
      ROCPROFSYS_SAMPLING_FREQ: 100
      ROCPROFSYS_SAMPLING_DELAY: 0.1
      ROCPROFSYS_SAMPLING_DURATION: 0.25
      ROCPROFSYS_SAMPLING_REALTIME: ON
      ROCPROFSYS_SAMPLING_CPUTIME_FREQ: 1000
      ROCPROFSYS_SAMPLING_REALTIME_FREQ: 500

  no-tmp:
    extends: cpu-sampling
    env:
      ROCPROFSYS_SAMPLING_REALTIME: OFF
      ROCPROFSYS_SAMPLING_CPUTIME_FREQ: 700
      ROCPROFSYS_USE_TEMPORARY_FILES: OFF

  rocpd:
    about: To be listed after another set.
    only_if: {gpu: amd, profiler_min_version: 1.2.1}
    env:
      ROCPROFSYS_USE_ROCPD: ON

  database:
    about: The same without a GPU. The database of version 1.2.0 has no host calls.
    only_if: {profiler_min_version: 1.2.1}
    env:
      ROCPROFSYS_USE_ROCPD: ON

  ranges:
    about: Ranges and calls, without samples, and a file for each process.
    extends: base
    env:
      ROCPROFSYS_USE_PID: ON
      ROCPROFSYS_USE_SAMPLING: OFF
      ROCPROFSYS_USE_PROCESS_SAMPLING: OFF

  instrumented:
    about: >
      The functions that rocprof-sys-instrument leaves alone. Rust's std has a pthread-key
      destructor, and the `_version` functions have AVX loops: qualify/key-destructor and
      qualify/avx-loop show what instrumenting those does. In the other libraries Dyninst misses
      the exits behind jump tables, or gives up at one and leaves all later functions
      uninstrumented. A rocprof-sys that was built with full MPI support ends at MPI_Finalize, and
      aborts if a function is open then; ROCm's programs call it from `main` itself, and ours from
      `Mpi::run`.
    env:
      ROCPROFSYS_REGEX_EXCLUDE: '(std|core|alloc|clap_builder|serde_json|encoding_rs|anstream|rustc_demangle|gimli|addr2line)::|_version|::main([^a-z_]|$)|session::run|Mpi::run'
