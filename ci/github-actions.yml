# An example for .github/workflows/. All the logic is in make, so it runs the same on a laptop.
name: matrix
on: [push, pull_request]

jobs:
  matrix:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        mpi: [openmpi, mpich]
    steps:
      - uses: actions/checkout@v4
      - run: make packages
      # On a runner with a GPU: PROFILER=rocprofv3 REQUIRE=gpu
      - run: make matrix MPI=${{ matrix.mpi }} PROFILER=uftrace,eztrace MARKS=pre_checkin
      # The run's own directory holds the runner's environment, with any secrets in it.
      - if: always()
        run: target/release/launch bundle target/matrix-${{ matrix.mpi }} -o matrix-${{ matrix.mpi }}.tar.gz
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: matrix-${{ matrix.mpi }}
          path: matrix-${{ matrix.mpi }}.tar.gz
