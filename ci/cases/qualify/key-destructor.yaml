case: 1
about: An instrumented function that the C library calls when a thread exits.
workload: stress
args: key-destructor
timeout: 900
expect: marker
profiler: rocprof-sys
mode: binary_rewrite
environment: ranges
options: [-e, -v, 2, --min-instructions, 0, -R, ^key_destructor]
pass: '\[instrumented\][^\n]*key_destructor'
provokes: rocprof-sys/key-destructor
