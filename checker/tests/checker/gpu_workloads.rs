//! The GPU and SHMEM workloads under Nsight Systems on an H200, as `ci/nvidia.sh` leaves them.

use crate::support::Capture;

const NSYS: &str = "rank.0/out.sqlite";
const KERNELS: &str = "CUPTI_ACTIVITY_KIND_KERNEL";
const COPIES: &str = "CUPTI_ACTIVITY_KIND_MEMCPY";

/// The ranges of a name in a library's own NVTX domain.
fn calls(name: &str) -> String {
    format!(
        "NVTX_EVENTS WHERE domainId > 0 AND \
         coalesce(text, (SELECT value FROM StringIds WHERE id = textId)) = '{name}'"
    )
}

fn damaged(fixture: &str, cause: &str, count: u64, sql: &str) -> serde_json::Value {
    Capture::open(fixture).damaged(cause, count, |capture| capture.sql(NSYS, sql))
}

#[test]
fn each_passes_on_every_layer_without_a_warning() {
    for (fixture, layers, compared) in [
        // 12 kernels, 36 copies, 12 ranges, and a region with two shares, as events and as ranges.
        ("nsys-target-cuda", "kernel,copy,marker,openmp", 66),
        ("nsys-target-omp", "kernel,copy,marker,openmp", 66),
        ("nsys-fortran-offload", "kernel,marker", 2),
        // 90 cases of 5 runs.
        ("nsys-lds", "kernel,marker", 540),
        // 37 calls with their ranges. The two that ask for the PE and their number have no event.
        ("nsys-nvshmem", "shmem,marker", 72),
        // 43 calls on each PE. Nor has shmem_malloc an event.
        ("nsys-openshmem", "shmem,marker", 162),
        // This build's shmem_finalize calls shmem_barrier_all where a tool sees it.
        ("nsys-openshmem-debian", "shmem,marker", 162),
        ("nsys-allreduce", "mpi,marker", 24),
    ] {
        Capture::open(fixture).verify(&format!(". --strict --expect {layers}")).passed(compared);
    }
}

#[test]
fn the_kernels_have_the_references_names() {
    for fixture in ["nsys-target-cuda", "nsys-target-omp"] {
        let mut kernels = Capture::open(fixture).summary(".");
        kernels.retain(|(layer, ..)| layer == "kernel");
        assert_eq!(kernels.len(), 3);
        for code in ['i', 'f', 'd'] {
            let ending = format!("__Z4vmulI{code}EvPT_S1_S1_i_l51");
            let matches =
                |name: &str| name.starts_with("__omp_offloading_") && name.ends_with(&ending);
            assert!(
                kernels.iter().any(|(_, name, count)| matches(name) && *count == 4),
                "{kernels:?}"
            );
        }
    }
}

#[test]
fn a_lost_kernel_is_missing() {
    for fixture in ["nsys-target-cuda", "nsys-target-omp", "nsys-lds"] {
        damaged(fixture, "lost", 1, &format!("DELETE FROM {KERNELS} WHERE rowid = 7"));
    }
}

/// The header says which layers nsys was asked for, so no `--expect` is needed.
#[test]
fn a_layer_that_was_asked_for_and_is_absent_is_an_error() {
    damaged("nsys-lds", "layer-absent", 450, &format!("DROP TABLE {KERNELS}"));
    damaged("nsys-nvshmem", "layer-absent", 35, "DELETE FROM NVTX_EVENTS WHERE domainId > 0");
}

#[test]
fn the_runtimes_own_upload_is_excused_only_before_the_first_real_one() {
    let last = format!("(SELECT max(end) FROM {COPIES})");
    let later = format!(
        "UPDATE {COPIES} SET start = {last} + 90000, end = {last} + 91000 WHERE bytes = 48"
    );
    damaged("nsys-target-omp", "extra-events", 1, &later);
    let twice = format!("INSERT INTO {COPIES} SELECT * FROM {COPIES} WHERE bytes = 400000 LIMIT 1");
    damaged("nsys-target-omp", "extra-events", 1, &twice);
}

#[test]
fn the_runtimes_own_upload_does_not_stand_in_for_a_lost_one() {
    let capture = Capture::open("nsys-target-omp");
    let first = format!("(SELECT min(start) FROM {COPIES} WHERE bytes > 48)");
    capture.sql(NSYS, &format!("DELETE FROM {COPIES} WHERE start = {first}"));
    assert_eq!(capture.verify(".").causes(), ["lost"]);
}

#[test]
fn a_librarys_own_call_is_excused_only_inside_finalize() {
    for (fixture, name) in [
        ("nsys-openshmem-debian", "shmem_barrier_all"),
        ("nsys-nvshmem", "nvshmemx_quiet_on_stream"),
    ] {
        let (first, last) =
            ["min", "max"].map(|f| format!("(SELECT {f}(start) FROM {})", calls(name))).into();
        let moved = format!(
            "UPDATE NVTX_EVENTS SET start = {first} - 9000000, end = {first} - 8999000 WHERE start = {last}"
        );
        damaged(fixture, "extra-events", 1, &moved);
        damaged(fixture, "lost", 1, &format!("DELETE FROM NVTX_EVENTS WHERE start = {first}"));
    }
}

#[test]
fn a_lost_call_is_found_under_nvshmems_other_name_for_it() {
    let lost = format!("DELETE FROM {}", calls("nvshmemx_char_alltoall_on_stream"));
    assert_eq!(
        damaged("nsys-nvshmem", "never-recorded", 3, &lost)["name"],
        "nvshmemx_alltoallmem_on_stream"
    );
}
