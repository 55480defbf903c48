//! The GPU workloads, as far as they go without a GPU. `ci/nvidia.sh` runs them on one.

mod lds;
mod offload;
mod scenarios;
#[path = "../support/mod.rs"]
mod support;

use self::support::{Done, Mpi, Site};

/// Hides any GPU that the machine has.
const NO_GPU: &str = "CUDA_VISIBLE_DEVICES=-1 HIP_VISIBLE_DEVICES=-1 ROCR_VISIBLE_DEVICES=-1";

fn site() -> Site {
    Site::new(&Mpi::default())
}

#[track_caller]
fn ends(done: Done, code: i32, saying: &str) {
    assert!(
        done.code == Some(code) && done.text.contains(saying),
        "{:?}: {}",
        done.code,
        done.text
    );
}

#[test]
fn an_absent_back_end_is_77_with_its_reason_and_never_a_pass() {
    for (line, reason) in [
        ("openmp-target --backend cuda", "the back end is absent: cuda: "),
        ("openmp-target --backend hip", "the back end is absent: hip: "),
        ("openmp-target --bandwidth", "no back end is present: hip: "),
        ("openmp-target --require-gpu", "no back end is present: "),
        ("lds-latency", "; cuda: "),
        ("stress workers", "no back end is present: hip: "),
        ("stress collective --backend cuda", "the back end is absent: cuda: "),
        ("rocshmem-demo --backend rocshmem", "the back end is absent: rocshmem: "),
        ("rocshmem-demo --backend nvshmem", "the back end is absent: nvshmem: "),
    ] {
        let site = site();
        ends(site.sh(&format!("{NO_GPU} {line}")), 77, reason);
        let report = site.checker("verify", ".");
        assert!(support::errors(&report).iter().any(|f| f["kind"] == "incomplete"), "{report:#}");
    }
}

#[test]
fn wrong_usage_is_2_and_leaves_nothing() {
    for (line, reason) in [
        ("openmp-target --backend host", "omp, hip, cuda"),
        ("openmp-target --elements 0", "--elements"),
        ("openmp-target --elements 1073741825", "--elements"),
        ("openmp-target --backend omp --bandwidth", "needs the hip or cuda"),
        ("lds-latency --model-only", "--arch"),
        ("lds-latency --model-only --arch gfx1100", "gfx942"),
        ("lds-latency --model-only --arch sm_90 --body a", "needs an AMD model"),
        ("lds-latency --runs 4", "odd"),
        ("lds-latency --tolerance nan", "not negative"),
        ("lds-latency --bits 96", "32, 64, 128"),
        ("lds-latency --strides 65", "--strides"),
        ("shmem_pingpong -g -s 1028", "at most 1024"),
        ("rocshmem-demo -n 0", "--iterations"),
    ] {
        let site = site();
        ends(site.sh(line), 2, reason);
        assert!(!site.path("rank.0").exists(), "{line}");
    }
}

mod mpich {
    use super::*;

    #[test]
    #[ignore = "needs the workloads built with MPICH and libgomp, which `make test` does"]
    fn a_build_without_openshmem_and_offloading_says_what_it_lacks() {
        let site = Site::new(&Mpi::mpich());
        for (line, reason) in [
            ("openmp-target --backend omp", "OFFLOAD_CXX"),
            ("rocshmem-demo", "openshmem: built without OpenSHMEM"),
            ("shmem_hello", "OSHCC"),
            ("shmem_pingpong", "OSHCC"),
        ] {
            ends(site.sh(&format!("{NO_GPU} {line}")), 77, reason);
        }
    }
}
