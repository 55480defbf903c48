case: 1
about: Quotes, commas, semicolons, newlines, other scripts, a very long name and many distinct ones.
workload: stress
args: names
timeout: 120
expect: marker
profiler:
  rocprof-sys: {environment: [ranges, database], provokes: rocprof-sys/newline-in-text}
  rocprofv3:
    mode:
      trace: {provokes: rocprofv3/rocpd-abort}
      other_formats: {provokes: rocprofv3/csv-quote}
  others:
