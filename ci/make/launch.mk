# make matrix       every case that this machine can run
#     PROFILER=rocprofv3,nsys    only under these, which must then be installed
#     MPI=openmpi|mpich          build the workloads with this MPI [default: that of mpicc]
#     RANKS=2,8                  in place of each case's own
#     MARKS='mpi and not slow'   pytest's -m
#     REQUIRE=gpu                more that may not be missing
#     SITE=sbatch                a built-in site, or a file
#     LAUNCH_FLAGS='--shard 1/2' anything else for `launch run`
# make test-matrix  the pre-checkin selection, under both MPIs; part of `make test`
# make test-slurm   the sites srun and sbatch, against a Slurm of one node and one of two; needs root
# make bench-launch what launch adds to a case, and how fast it lists

.PHONY: matrix test-matrix test-slurm test-cluster bench-launch

comma := ,
MATRIX_OUT ?= $(TARGET)/matrix$(MPI:%=-%)
# Each MPI has its own target directory, so that changing between them rebuilds nothing.
MATRIX_TARGET = $(TARGET)$(MPI:%=/%)
MATRIX_REQUIRE = mpi,workloads$(subst $(comma)baseline,,$(PROFILER:%=,%))$(REQUIRE:%=,%)
# Unless MPIRUN was given, launch finds the launcher that fits the workloads.
FITTING_MPIRUN = $(if $(filter file,$(origin MPIRUN)),MPIRUN=)

matrix: export MARKS := $(MARKS)
matrix: tools $(if $(MPI),,same-mpi)
	$(MPI:%=MPICC=mpicc.%) $(CARGO) build --locked --release -p tracewitness-workloads --target-dir "$(MATRIX_TARGET)"
	$(FITTING_MPIRUN) "$(BIN)/launch" run --workloads "$(MATRIX_TARGET)/release" --out "$(MATRIX_OUT)" \
		--require $(MATRIX_REQUIRE) -m "$$MARKS" $(PROFILER:%=--profiler %) $(RANKS:%=--ranks %) \
		$(SITE:%=--site %) $(LAUNCH_FLAGS)

# These two use the debug builds that `make test` has made already.
PRE_CHECKIN = "$(TARGET)/debug/launch" run -m pre_checkin --require mpi,workloads,uftrace,eztrace

test-matrix: same-mpi
	$(CARGO) test --locked --workspace --no-run
	$(TEST) --workspace --test launch -- --ignored live::
	$(FITTING_MPIRUN) $(PRE_CHECKIN) --out "$(TARGET)/pre-checkin"
	@if [ -x "$(TARGET)/mpich/debug/allreduce" ]; then set -x; \
		MPIRUN= $(PRE_CHECKIN) -k 'allreduce or bcast or communicators' \
			--workloads "$(TARGET)/mpich/debug" --out "$(TARGET)/pre-checkin-mpich"; \
	else echo "SKIPPED: the pre-checkin selection under MPICH, whose workloads 'make test' builds"; fi

test-slurm: same-mpi
	@ci/packages.sh build profilers slurm
	$(CARGO) test --locked --workspace --no-run
	$(RUN_TESTS) ci/slurm.sh $(CARGO) test --offline --workspace --test launch -- --ignored --test-threads 1 slurm::
	@PATH=$$PATH:/usr/sbin:/sbin; if why=$$(unshare --net --time ip link add type veth 2>&1 && \
		unshare --net ip link add type bridge 2>&1); then $(MAKE) --no-print-directory test-cluster; \
	else echo "SKIPPED: the tests across two nodes, which need time namespaces, veth and a bridge: $$why"; fi

test-cluster:
	$(RUN_TESTS) ci/slurm.sh --nodes 2 $(CARGO) test --offline --workspace --test launch -- --ignored --test-threads 1 cluster::

bench-launch:
	$(CARGO) bench --locked -p tracewitness-launch --bench overhead
