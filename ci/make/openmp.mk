# make test-openmp-large   verify CG and LU in classes B and C
# make bench-openmp        their speed; docs/benchmarks.md says how to name the peers

.PHONY: test-openmp-large bench-openmp

test-openmp-large: same-mpi
	$(TEST) --release -p tracewitness-workloads --test openmp -- --ignored large_classes

bench-openmp: same-mpi
	$(CARGO) bench --locked -p tracewitness-workloads --bench npb
