case: 1
about: The kernels and the runtime's regions in the database.
depends_on: target
mode: sampling
requires: {format: rocpd, profiler_min_version: 1.2.1}
rules: [target-kernels.json, target-regions.json]
