//! The shim's build, against a stand-in for ROCm that has the layout of version 10.
//!
//! As in ROCm, rocSHMEM is a static archive that needs a library which only its CMake files name.

use crate::script::build;
use crate::site_with;
use crate::support::Site;

const HEADER: &str = "#include <cstddef>
#include <cstdint>
using hipStream_t = void*;
namespace rocshmem {
enum { ROCSHMEM_SIGNAL_SET, ROCSHMEM_CMP_GE, ROCSHMEM_TEAM_WORLD };
void rocshmem_init();
inline int rocshmem_my_pe() { return 0; }
inline int rocshmem_n_pes() { return 1; }
inline void* rocshmem_malloc(size_t) { return nullptr; }
}
";
const OPERATIONS: &str = "finalize global_exit free putmem_on_stream getmem_on_stream \
    putmem_signal_on_stream signal_wait_until_on_stream broadcastmem_on_stream \
    alltoallmem_on_stream quiet_on_stream barrier_all_on_stream sync_all_on_stream";

const ROCSHMEM_CONFIG: &str = r#"get_filename_component(lib "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)
add_library(roc::rocshmem STATIC IMPORTED)
set_target_properties(roc::rocshmem PROPERTIES
  IMPORTED_LOCATION "${lib}/librocshmem.a"
  INTERFACE_INCLUDE_DIRECTORIES "${lib}/../include"
  INTERFACE_LINK_LIBRARIES "Threads::Threads;${lib}/librocprofiler-register.so")
"#;
const HIP_CONFIG: &str = r#"file(WRITE "${CMAKE_BINARY_DIR}/targets" "${GPU_TARGETS}")"#;

fn rocm(more_operations: &str, config: &str) -> Site {
    let names = OPERATIONS.split_whitespace().chain(more_operations.split_whitespace());
    let declared: String =
        names.map(|name| format!("inline void rocshmem_{name}(...) {{}}\n")).collect();
    let site = site_with(&[
        ("rocm/core-10.0/include/rocshmem/rocshmem.hpp", &format!("{HEADER}{declared}")),
        ("rocm/core-10.0/include/rocshmem/rocshmem_config.h", config),
        ("rocm/core-10.0/lib/cmake/rocshmem/rocshmem-config.cmake", ROCSHMEM_CONFIG),
        ("rocm/core-10.0/lib/cmake/hip/hip-config.cmake", HIP_CONFIG),
        ("rocm/core-10.0/lib/cmake/hsa-runtime64/hsa-runtime64-config.cmake", ""),
        ("rocm/core-10.0/bin/hipcc", "#!/bin/sh\nexec c++ \"$@\"\n"),
        ("register.cpp", "void announce() {}"),
        (
            "init.cpp",
            "void announce(); namespace rocshmem { void rocshmem_init() { announce(); } }",
        ),
    ]);
    site.sh(
        "lib=rocm/core-10.0/lib; c++ -shared -fPIC register.cpp -o $lib/librocprofiler-register.so \
             && c++ -c -fPIC init.cpp && ar crs $lib/librocshmem.a init.o",
    )
    .ok();
    site
}

/// Gives the GPUs that HIP was told to compile for, and the shim's functions.
fn built(site: &Site, settings: &str) -> (String, String) {
    let text = build(site, settings).ok().text;
    assert!(text.contains("rustc-env=ROCSHMEM_SHIM="), "{text}");
    let targets = std::fs::read_to_string(site.path("out/rocshmem/targets")).unwrap();
    (targets, site.sh("nm -D --defined-only out/librocshmem-shim.so").ok().text)
}

#[test]
fn it_links_for_rocshmems_own_gpus_and_has_the_signal_updates() {
    let config = "#define ROCSHMEM_OFFLOAD_TARGETS \"gfx90a gfx942:xnack-\"\n";
    let (targets, functions) =
        built(&rocm("signal_add_on_stream signal_set_on_stream", config), "");
    assert_eq!(targets, "gfx90a;gfx942:xnack-");
    assert_eq!(functions.matches("_on_stream\n").count(), 11, "{functions}");
}

#[test]
fn an_older_rocshmem_has_nine_operations_and_needs_to_be_told_the_gpu() {
    let site = rocm("", "");
    let text = build(&site, "").ok().text;
    assert!(text.contains("in OFFLOAD_ARCH") || text.contains("no AMD GPU"), "{text}");
    assert!(!text.contains("rustc-env=ROCSHMEM_SHIM="), "{text}");
    // The offloading compiler gets this setting too, and here it is one that builds nothing.
    let (targets, functions) = built(&site, "OPENMP_LIBRARY= OFFLOAD_CXX=true OFFLOAD_ARCH=gfx950");
    assert_eq!(targets, "gfx950");
    assert_eq!(functions.matches("_on_stream\n").count(), 9, "{functions}");
}
