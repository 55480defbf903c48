# make          the tools and the workloads
# make demo     a first verdict, under real profilers from the distribution
# make matrix   every case that this machine can run; ci/make/launch.mk lists its variables
# make test     all tests
# make lint     format, clippy, shellcheck
# make bench    the benchmarks of docs/benchmarks.md
# make packages install what all of these need
#
# MPICC=mpicc.mpich builds against another MPI; MPIRUN then names its launcher.

CARGO ?= cargo
MPICC ?= mpicc
MPIRUN ?= mpirun
export MPICC MPIRUN

TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
BIN := $(TARGET)/release
WORKLOADS := $(basename $(notdir $(wildcard workloads/src/bin/*.rs)))
# These also answer to the names of ROCm's reference programs.
REFERENCES := all2all allgather allreduce bcast reduce scatter-gather send-recv

# RUSTFLAGS replaces the flags in .cargo/config.toml, which keep MPI calls visible to tracers.
ifneq ($(origin RUSTFLAGS),undefined)
override RUSTFLAGS += -C relro-level=partial -C link-arg=-Wl,-z,now
export RUSTFLAGS
endif

.PHONY: all tools workloads same-mpi demo test lint bench packages clean
.NOTPARALLEL:

all: tools
	@if ci/packages.sh --check build; then $(MAKE) --no-print-directory workloads; \
	else echo "The workloads were NOT built. 'make packages' installs what they need."; fi
	@echo 'To use the tools from here:'
	@echo '  export PATH="$(BIN):$$PATH"'

tools:
	$(CARGO) build --locked --release -p tracewitness-checker -p tracewitness-launch

workloads: same-mpi
	$(CARGO) build --locked --release -p tracewitness-workloads
	@for name in $(WORKLOADS); do ln -sfr "$(BIN)/$$name" "workloads/$$name"; done
	@for name in $(REFERENCES); do ln -sf "$$name" "workloads/mpi-$$name"; ln -sf "$$name" "$(BIN)/mpi-$$name"; done

# Cargo does not notice that mpicc has become another MPI's.
same-mpi:
	@mkdir -p "$(TARGET)"
	@$(MPICC) -show > "$(TARGET)/mpi.new"
	@if [ -f "$(TARGET)/mpi" ] && ! cmp -s "$(TARGET)/mpi" "$(TARGET)/mpi.new"; then \
		$(CARGO) clean -p mpi-sys && $(CARGO) clean --release -p mpi-sys; fi
	@mv "$(TARGET)/mpi.new" "$(TARGET)/mpi"

demo:
	@ci/packages.sh build profilers
	@$(MAKE) --no-print-directory all
	@ci/demo.sh "$(BIN)" "$(TARGET)/demo"

# Tests that need more than the default MPI are marked as ignored, with the reason. They run here
# if what they need is present.
test:
	@ci/packages.sh build openmp profilers mpich
	@$(MAKE) --no-print-directory same-mpi
	$(CARGO) test --locked --workspace
	MPICC=mpicc.mpich OPENMP_LIBRARY=libgomp.so.1 \
		$(CARGO) build --locked -p tracewitness-workloads --target-dir "$(TARGET)/mpich"
	MPICH_WORKLOADS="$(TARGET)/mpich/debug" $(CARGO) test --locked --workspace --tests -- --ignored mpich::
	LIBGOMP_WORKLOADS="$(TARGET)/mpich/debug" $(CARGO) test --locked --workspace --tests -- --ignored libgomp::
	@$(MAKE) --no-print-directory test-gpu-compilers
	@$(MAKE) --no-print-directory test-matrix
	@if ci/packages.sh --check slurm 2> /dev/null && unshare --net true 2> /dev/null; then $(MAKE) --no-print-directory test-slurm; \
	else echo "SKIPPED: the Slurm tests, which need root and Slurm; 'make test-slurm' installs it"; fi
	@echo "SKIPPED: CG and LU in classes B and C, which take minutes; 'make test-openmp-large' runs them"
	@if command -v rocprofv3 > /dev/null; then $(CARGO) test --locked --workspace --tests -- --ignored rocprofv3::; \
	else echo "SKIPPED: the live rocprofv3 tests, because rocprofv3 is not on the PATH"; fi
	@if [ -n "$(PUBLIC_TRACES)" ]; then PUBLIC_TRACES="$(abspath $(PUBLIC_TRACES))" \
		$(CARGO) test --locked --workspace --tests -- --ignored public::; \
	else echo "SKIPPED: the tests on other people's traces, because PUBLIC_TRACES is not set"; fi

lint:
	@ci/packages.sh build lint
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings
	shellcheck .ci/run ci/*.sh

bench:
	@ci/packages.sh build profilers bench
	@$(MAKE) --no-print-directory workloads
	$(CARGO) bench --locked --workspace --bench '*'

packages:
	@ci/packages.sh build openmp profilers mpich lint bench

clean:
	$(CARGO) clean
	find workloads -maxdepth 1 -type l -delete

include $(wildcard ci/make/*.mk)
