# rocSHMEM is a static archive, and only its own CMake files know which libraries it needs.
# The C++ compiler must be hipcc. GPU_TARGETS may list the GPUs to compile for.
cmake_minimum_required(VERSION 3.16)
project(rocshmem-shim LANGUAGES CXX)

set(headers "${ROCSHMEM_PATH}/include/rocshmem")

# A login node has no GPU to detect, so the default is what rocSHMEM itself was compiled for.
if(NOT GPU_TARGETS AND EXISTS "${headers}/rocshmem_config.h")
  file(STRINGS "${headers}/rocshmem_config.h" line REGEX "define +ROCSHMEM_OFFLOAD_TARGETS")
  string(REGEX MATCHALL "gfx[^ \"]+" built_for "${line}")
  if(built_for)
    set(GPU_TARGETS "${built_for}" CACHE STRING "" FORCE)
  endif()
endif()
# HIP's older CMake files read this name.
if(GPU_TARGETS)
  set(AMDGPU_TARGETS "${GPU_TARGETS}" CACHE STRING "" FORCE)
endif()

# rocSHMEM's target refers to these, and does not look for them.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET)
find_package(Threads REQUIRED)
find_package(hip CONFIG REQUIRED)
find_package(hsa-runtime64 CONFIG REQUIRED)
find_package(rocshmem CONFIG REQUIRED PATHS "${ROCSHMEM_PATH}" NO_DEFAULT_PATH)

if(NOT GPU_TARGETS AND NOT GPU_BUILD_TARGETS)
  message(FATAL_ERROR "error: this host has no AMD GPU; name that of the nodes in OFFLOAD_ARCH")
endif()

add_library(rocshmem-shim SHARED shim.cpp)
target_compile_features(rocshmem-shim PRIVATE cxx_std_17)
target_link_libraries(rocshmem-shim PRIVATE roc::rocshmem)
target_link_options(rocshmem-shim PRIVATE -Wl,--no-undefined)

# ROCm 10.0 does not have the two operations that only change a signal.
file(GLOB files "${headers}/*.hpp")
foreach(file IN LISTS files)
  file(STRINGS "${file}" declared REGEX "rocshmem_signal_add_on_stream")
  if(declared)
    target_compile_definitions(rocshmem-shim PRIVATE HAS_SIGNAL_UPDATES)
  endif()
endforeach()
