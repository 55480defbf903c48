//! Real target regions: C++ on whichever device the build was for, and Fortran.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::{Site, errors};
use crate::{NO_GPU, ends, site};

const TARGET: &str = "OMP_NUM_THREADS=2 openmp-target --backend omp --delay 0";

fn events(site: &Site, layer: &str) -> Vec<Value> {
    site.ledger("rank.0").into_iter().filter(|line| line["layer"] == layer).collect()
}

fn site_with_meddler() -> Site {
    let (site, source) = (site(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/gpu/meddle.c"));
    site.sh(&format!("cc -shared -fPIC -o meddle.so '{source}' -ldl")).ok();
    site
}

fn tally(words: impl Iterator<Item = String>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    words.for_each(|word| *counts.entry(word).or_default() += 1);
    counts
}

#[test]
#[cfg_attr(not(offload), ignore = "the build found no clang that offloads")]
fn two_threads_dispatch_each_type_four_times_under_the_references_names() {
    let site = site();
    let text = site.sh(TARGET).ok().text;
    assert!(text.starts_with("backend: omp, device: ") && text.contains("\nSuccess\n"), "{text}");
    let header = &site.ledger("rank.0")[0];
    assert_eq!(header["backend"], "omp");
    assert!(text.contains(header["device"].as_str().unwrap()));
    let kernels = events(&site, "kernel");
    let names = tally(kernels.iter().map(|kernel| kernel["name"].as_str().unwrap().to_owned()));
    assert_eq!(names.len(), 3);
    for ((name, count), code) in names.iter().zip(['d', 'f', 'i']) {
        let ending = format!("__Z4vmulI{code}EvPT_S1_S1_i_l51");
        assert!(name.starts_with("__omp_offloading_") && name.ends_with(&ending), "{name}");
        assert_eq!(*count, 4);
    }
}

#[test]
#[cfg_attr(not(offload), ignore = "the build found no clang that offloads")]
fn the_ledger_has_exactly_the_kernels_and_copies_that_the_runtime_logs() {
    let site = site();
    // One thread, because the runtime's lines are written in pieces.
    let log =
        site.sh(&format!("LIBOMPTARGET_INFO=-1 {TARGET} --threads 1 -n 3 --elements 1027")).ok();
    let logged = log.text.lines().filter_map(|line| {
        let (direction, rest) = line.split_once("Copying data from ")?.1.split_once(',')?;
        let bytes = rest.split_once("Size=")?.1.split_once(',')?.0;
        Some(format!("{} {bytes}", direction.replace(' ', "-")))
    });
    let copies = events(&site, "copy");
    let recorded = copies.iter().map(|c| format!("{} {}", c["name"].as_str().unwrap(), c["bytes"]));
    assert_eq!(tally(logged), tally(recorded));
    assert_eq!(copies.len(), 27);
    assert_eq!(log.text.matches("Entering OpenMP kernel").count(), 9);
    assert_eq!(events(&site, "kernel").len(), 9);
}

/// Unified shared memory makes the runtime treat the x86-64 device as it treats an APU.
#[test]
#[cfg_attr(not(offload_to_cpu), ignore = "the build is not for clang's x86-64 device")]
fn a_device_that_uses_host_memory_has_no_copies_in_the_ledger() {
    let site = site();
    std::fs::write(site.path("apu.h"), "#pragma omp requires unified_shared_memory\n").unwrap();
    let compile = option_env!("OFFLOAD_COMMAND").unwrap_or_default().replace('\t', "' '");
    site.sh(&format!("cp \"$(command -v openmp-target)\" . && '{compile}' -include apu.h")).ok();
    let log = site.sh("LIBOMPTARGET_INFO=-1 ./openmp-target --backend omp --threads 1 -n 1").ok();
    assert!(log.text.contains("Success") && !log.text.contains("Copying data"), "{}", log.text);
    assert_eq!((events(&site, "kernel").len(), events(&site, "copy").len()), (3, 0));
}

/// The regions must add none of their own to the team's.
#[test]
#[cfg_attr(not(offload), ignore = "the build found no clang that offloads")]
fn the_team_passes_under_ompt() {
    let site = site();
    site.sh(&TARGET.replace("openmp-target", "eztrace -t ompt openmp-target")).ok();
    let report = site.checker("verify", ".");
    assert!(errors(&report).is_empty() && report["compared"].as_u64() >= Some(2), "{report:#}");
}

#[test]
#[cfg_attr(not(offload), ignore = "the build found no clang that offloads")]
fn a_wrong_product_is_a_wrong_result_and_the_host_is_no_device() {
    let site = site_with_meddler();
    for (code, name) in [('i', "int"), ('f', "float"), ('d', "double")] {
        let done = site.sh(&format!("LD_PRELOAD=./meddle.so MEDDLE={code} {TARGET}"));
        assert!(!done.text.contains("Success"));
        ends(done, 1, &format!("wrong result: vmul of {name}: element 99999 is "));
        assert_eq!(site.ledger("rank.0").last().unwrap()["end"], "wrong-result");
    }
    ends(site.sh(&format!("LD_PRELOAD=./meddle.so MEDDLE=host {TARGET}")), 77, "on the host");
    assert!(events(&site, "kernel").is_empty());
    ends(site.sh(&format!("OMP_TARGET_OFFLOAD=DISABLED {TARGET}")), 77, "sees no device");
}

#[test]
#[cfg_attr(not(fortran), ignore = "the build found no Fortran compiler")]
fn a_wrong_transpose_is_a_wrong_result() {
    let fortran = site_with_meddler()
        .sh("LD_PRELOAD=./meddle.so MEDDLE=transpose openmp-fortran-offload --allow-host");
    assert!(fortran.text.contains("validation errors =           1"), "{}", fortran.text);
    ends(fortran, 1, "wrong result: the transpose: element 5 ");
}

#[test]
#[cfg_attr(not(fortran), ignore = "the build found no Fortran compiler")]
fn fortran_says_that_it_ran_on_the_host_and_claims_no_kernel() {
    let site = site();
    let ranges = site.library("ranges");
    let text = site
        .sh(&format!("{NO_GPU} LD_PRELOAD={ranges} openmp-fortran-offload --allow-host"))
        .ok()
        .text;
    for line in ["device: host", "validation errors =           0", "ran on a device   = no"] {
        assert!(text.contains(line), "{text}");
    }
    assert_eq!((events(&site, "kernel").len(), events(&site, "marker").len()), (0, 1));
    assert_eq!(site.ledger("rank.0").last().unwrap()["end"], "ok");
    for options in ["", "--allow-host --require-gpu"] {
        ends(site.sh(&format!("{NO_GPU} openmp-fortran-offload {options}")), 77, "on the host");
    }
}

#[test]
#[cfg_attr(not(offload), ignore = "the build found no clang that offloads")]
fn a_library_beside_the_program_comes_first() {
    let site = site();
    site.sh("cp \"$(command -v openmp-target)\" . && echo nonsense > libopenmp-target-lib.so").ok();
    let library = site.path("libopenmp-target-lib.so");
    ends(site.sh("./openmp-target --backend omp"), 77, library.to_str().unwrap());
}
