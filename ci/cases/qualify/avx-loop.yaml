case: 1
about: An instrumented loop whose values stay in AVX registers.
workload: stress
args: avx-loop
timeout: 900
expect: marker
profiler: rocprof-sys
mode: binary_rewrite
environment: ranges
options: [-e, -v, 2, --instrument-loops, --min-instructions, 0, --min-instructions-loop, 0, -R, ^avx_loop]
contains: {file: rank.0/wall_clock*.txt, pattern: 'avx_loop[^|]*\[(loop#|\{)'}
provokes: rocprof-sys/avx-registers
