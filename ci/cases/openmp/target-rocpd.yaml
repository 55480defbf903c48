case: 1
about: The kernels and the runtime's regions in the database.
depends_on: target
mode: sampling
requires: {rocm_min_version: 7.0}
rules: [target-kernels.json, target-regions.json]
