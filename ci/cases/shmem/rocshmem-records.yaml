case: 1
about: Each record's fields and arguments, in the JSON and in the database, on every rank.
depends_on: rocshmem
profiler: rocprofv3
timeout: 45
checks:
  - file: "{workload}-trace/rank.0/out_results.json"
    checker: [verify, --json-input, "{file}"]
  - file: "{workload}-trace/rank.0/out_results.db"
    checker: [verify, --rocpd-input, "{file}"]
