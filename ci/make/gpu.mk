# make amd-kernels         compile every kernel for AMD's GPUs; needs clang 20 or later, and no GPU
# make test-gpu-compilers  that, and the kernels through NVRTC and hipRTC, as far as each is present
# make gpu-bundle          collect ci/nvidia.sh, ci/amd.sh and their programs in target/gpu-bundle, to copy to a GPU host
# make test-nvidia         run ci/nvidia.sh here
# make test-amd            run ci/amd.sh here; MARKS='not slow' narrows its cases

AMD_ARCHS := gfx90a gfx942 gfx950
# A clang answers with a path only if its lld is installed.
with-lld = $(if $(filter /%,$(shell command -v $(1) > /dev/null && $(1) -print-prog-name=lld)),$(1))
AMD_CLANG ?= $(firstword $(foreach name,amdclang++ $(addprefix clang++-,24 23 22 21 20),$(call with-lld,$(name))))
AMD_OUT := $(TARGET)/amd-kernels
BUNDLE := $(TARGET)/gpu-bundle

.PHONY: amd-kernels test-gpu-compilers gpu-bundle test-nvidia test-amd

# The target region is compiled but not linked, so it needs no device runtime. Of OpenMP's header it
# needs three functions, and Debian's clang comes without one.
amd-kernels:
	@[ -n "$(AMD_CLANG)" ] || { echo "No clang knows gfx950: install clang-22 and lld-22, or set AMD_CLANG." >&2; exit 1; }
	@mkdir -p "$(AMD_OUT)"
	@echo 'extern "C" { int omp_is_initial_device(), omp_get_num_devices(); void omp_set_default_device(int); }' > "$(AMD_OUT)/omp.h"
	@set -e; for arch in $(AMD_ARCHS); do \
		flags="--offload-arch=$$arch --offload-device-only -nogpulib -O3 -std=c++17 -Wall -Werror"; \
		for source in workloads/kernels/*.cu; do \
			$(AMD_CLANG) $$flags -nogpuinc --no-gpu-bundle-output -include workloads/kernels/portable.h \
				-x hip "$$source" -o "$(AMD_OUT)/$$(basename "$$source" .cu).$$arch.hsaco"; \
		done; \
		$(AMD_CLANG) $$flags -fopenmp -idirafter "$(AMD_OUT)" -c -emit-llvm workloads/kernels/vmul_target.cpp -o "$(AMD_OUT)/region.bc"; \
		$(AMD_CLANG) --target=amdgcn-amd-amdhsa -mcpu=$$arch -nogpulib -O3 -c "$(AMD_OUT)/region.bc" -o "$(AMD_OUT)/vmul_target.$$arch.o"; \
		echo "compiled for $$arch:" $$(cd "$(AMD_OUT)" && echo *.$$arch.*); \
	done

# $(call rtc-test,LIBRARY,TOOLKIT)
rtc-test = if ls "$(2)"/lib*/lib$(1).so* "$(2)"/core*/lib/lib$(1).so* 2> /dev/null | grep -q .; then \
	$(TEST) --workspace --lib -- --ignored $(1)_compiles; \
	else echo "SKIPPED: the kernels through lib$(1), which is not in $(2)"; fi

test-gpu-compilers:
	@if [ -n "$(AMD_CLANG)" ]; then $(MAKE) --no-print-directory amd-kernels; \
	else echo "SKIPPED: the kernels for AMD's GPUs, because there is no clang 20 or later with its lld"; fi
	@$(call rtc-test,nvrtc,$(or $(CUDA_HOME),$(CUDA_PATH),/usr/local/cuda))
	@$(call rtc-test,hiprtc,$(or $(ROCM_PATH),$(HIP_PATH),/opt/rocm))
	@echo "SKIPPED: the runs on a GPU; 'make test-nvidia' and 'make test-amd' make them"

gpu-bundle: tools workloads
	rm -rf "$(BUNDLE)" "$(BUNDLE).tree"
	ci/install.sh "$(BIN)" "$(BUNDLE).tree"
	mv "$(BUNDLE).tree/libexec/tracewitness" "$(BUNDLE)"
	rm -r "$(BUNDLE).tree"
	cp ci/nvidia.sh "$(BUNDLE)"

test-nvidia: gpu-bundle
	ci/nvidia.sh "$(BUNDLE)" "$(TARGET)/nvidia"

test-amd: gpu-bundle
	"$(BUNDLE)/amd.sh" "$(TARGET)/amd"
