# make          the tools and the workloads
# make demo     real faults of the distribution's profilers, found on its LAMMPS
# make matrix   every case that this machine can run; ci/make/launch.mk lists its variables
# make install  into PREFIX; `make dist` makes an archive
# make test     all tests
# make lint     format, clippy, shellcheck
# make bench    the benchmarks of docs/benchmarks.md
# make packages install what all of these need
#
# MPICC=mpicc.mpich builds against another MPI; MPIRUN then names its launcher. With
# MPI_PKG_CONFIG or CRAY_MPICH_DIR set, no MPICC is needed.

CARGO ?= cargo
MPIRUN ?= mpirun
export MPIRUN

TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
BIN := $(TARGET)/release
WORKLOADS := $(basename $(notdir $(wildcard workloads/src/bin/*.rs)))
TEST_LOG := $(TARGET)/tests.log
# Fails if it runs no test, and notes in the log which tests ran.
RUN_TESTS = ci/tests.sh run "$(TEST_LOG)"
TEST = $(RUN_TESTS) $(CARGO) test --locked
TEST_IGNORED = $(TEST) --workspace --tests -- --ignored
# These also answer to the names of ROCm's reference programs.
REFERENCES := all2all allgather allreduce bcast reduce scatter-gather send-recv

# RUSTFLAGS replaces the flags in .cargo/config.toml, which keep MPI calls visible to tracers.
ifneq ($(origin RUSTFLAGS),undefined)
override RUSTFLAGS += -C relro-level=partial -C link-arg=-Wl,-z,now
export RUSTFLAGS
endif

.PHONY: all tools workloads same-mpi demo test test-applications lint bench packages clean
.NOTPARALLEL:

all: tools
	@if ci/packages.sh --check build; then $(MAKE) --no-print-directory workloads; \
	else echo "The workloads were NOT built. 'make packages' installs what they need."; fi
	@echo 'To use the tools from here:'
	@echo '  export PATH="$(BIN):$$PATH"'

tools:
	$(CARGO) build --locked --release -p tracewitness-checker -p tracewitness-launch -p tracewitness-witness

workloads: same-mpi
	$(CARGO) build --locked --release -p tracewitness-workloads
	@for name in $(WORKLOADS); do ln -sfr "$(BIN)/$$name" "workloads/$$name"; done
	@for name in $(REFERENCES); do ln -sf "$$name" "workloads/mpi-$$name"; ln -sf "$$name" "$(BIN)/mpi-$$name"; done

# Cargo does not notice that the MPI has become another.
same-mpi:
	@mkdir -p "$(TARGET)"
	@{ printf %s "$(MPI_PKG_CONFIG)$(CRAY_MPICH_DIR)"; $(or $(MPICC),mpicc) -show 2> /dev/null || true; } > "$(TARGET)/mpi.new"
	@if [ -f "$(TARGET)/mpi" ] && ! cmp -s "$(TARGET)/mpi" "$(TARGET)/mpi.new"; then \
		$(CARGO) clean -p mpi-sys && $(CARGO) clean --release -p mpi-sys; fi
	@mv "$(TARGET)/mpi.new" "$(TARGET)/mpi"

demo:
	@ci/packages.sh build profilers applications
	@$(MAKE) --no-print-directory all
	@ci/demo.sh "$(BIN)" "$(TARGET)/demo"

# Tests that need more than the default MPI are marked as ignored, with the reason. They run here
# if what they need is present. ci/tests.list says which of them may stay ignored.
test:
	@ci/packages.sh build openmp profilers mpich test
	@$(MAKE) --no-print-directory same-mpi
	@rm -f "$(TEST_LOG)"
	$(TEST) --workspace
	MPICC=mpicc.mpich OPENMP_LIBRARY=libgomp.so.1 \
		$(CARGO) build --locked -p tracewitness-workloads --target-dir "$(TARGET)/mpich"
	MPICH_WORKLOADS="$(TARGET)/mpich/debug" $(TEST_IGNORED) mpich::
	LIBGOMP_WORKLOADS="$(TARGET)/mpich/debug" $(TEST_IGNORED) libgomp::
	@$(MAKE) --no-print-directory test-applications
	@$(MAKE) --no-print-directory test-gpu-compilers
	@$(MAKE) --no-print-directory test-matrix
	@if ci/packages.sh --check slurm 2> /dev/null && unshare --net true 2> /dev/null; then $(MAKE) --no-print-directory test-slurm; \
	else echo "SKIPPED: the Slurm tests, which need root and Slurm; 'make test-slurm' installs it"; fi
	@if perf stat -e cpu-clock true > /dev/null 2>&1; then $(TEST_IGNORED) perf::; \
	else echo "SKIPPED: the live sampling test, because perf is absent or may not sample here"; fi
	@if command -v chromium > /dev/null; then $(TEST_IGNORED) chromium::; \
	else echo "SKIPPED: the HTML page in a browser, because chromium is not on the PATH"; fi
	@echo "SKIPPED: CG and LU in classes B and C, which take minutes; 'make test-openmp-large' runs them"
	@if command -v rocprofv3 > /dev/null; then $(TEST_IGNORED) rocprofv3::; \
	else echo "SKIPPED: the live rocprofv3 tests, because rocprofv3 is not on the PATH"; fi
	@if command -v rocprof-sys-run > /dev/null; then $(TEST_IGNORED) rocprof_sys::; \
	else echo "SKIPPED: the live rocprof-sys tests, because rocprof-sys-run is not on the PATH"; fi
	@if [ -n "$(PUBLIC_TRACES)" ]; then PUBLIC_TRACES="$(abspath $(PUBLIC_TRACES))" \
		$(TEST_IGNORED) public::; \
	else echo "SKIPPED: the tests on other people's traces, because PUBLIC_TRACES is not set"; fi
	@if [ -f /etc/debian_version ] && [ "$(or $(MPICC),mpicc)" = mpicc ]; then ci/tests.sh audit "$(TEST_LOG)" ci/tests.list; \
	else echo "SKIPPED: the list of tests that must run, which is for Debian and its default MPI"; fi

# witness and `launch qualify` on Debian's builds, which use its Open MPI.
test-applications:
	@if [ ! -f /etc/debian_version ]; then \
		echo "SKIPPED: witness on LAMMPS, hpcc and mpi4py, which needs Debian's packages of them"; exit; fi; \
	ci/packages.sh build openmp profilers applications modules && $(TEST_IGNORED) applications:: && \
	if command -v nsys > /dev/null; then $(TEST) --workspace --test witness --test launch -- --ignored nsys::; \
	else echo "SKIPPED: witness under Nsight Systems, because nsys is not on the PATH"; fi

lint:
	@ci/packages.sh build lint
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings
	shellcheck .ci/run ci/*.sh

bench:
	@ci/packages.sh build profilers applications bench
	@$(MAKE) --no-print-directory workloads
	$(CARGO) bench --locked --workspace --bench '*'

packages:
	@ci/packages.sh build openmp profilers applications modules mpich test lint bench

clean:
	$(CARGO) clean
	find workloads -maxdepth 1 -type l -delete

include $(wildcard ci/make/*.mk)
