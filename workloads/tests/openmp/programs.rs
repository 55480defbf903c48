//! The programs without a profiler.

use crate::support::{Done, Site, errors};
use crate::{BARRIER, IMPLICIT_TASK, Library, REGION, site};

const SOLVERS: [&str; 2] = ["openmp-cg", "openmp-lu"];

/// A value of the results block.
#[track_caller]
fn result<'d>(done: &'d Done, label: &str) -> &'d str {
    let mut pairs = done.text.lines().filter_map(|line| line.split_once('='));
    let found = pairs.find(|pair| pair.0.trim() == label);
    found.unwrap_or_else(|| panic!("no {label} in {}", done.text)).1.trim()
}

#[track_caller]
fn verified(site: &Site, line: &str) -> Done {
    let done = site.sh(line).ok();
    assert_eq!(result(&done, "Verification"), "SUCCESSFUL", "{line}");
    done
}

/// LU's class S has 10 rows to share, so 13 threads leave some with none.
pub fn right_at_any_thread_count(library: Library) {
    let site = library.site();
    let name = if library == Library::Libomp { "libomp" } else { "libgomp" };
    for (runtime, name) in [("openmp", name), ("rayon", "rayon")] {
        for (solver, threads) in SOLVERS.into_iter().flat_map(|s| [1, 2, 3, 13].map(|n| (s, n))) {
            let line = format!("OMP_NUM_THREADS={threads} {solver} --class S --runtime {runtime}");
            let done = verified(&site, &line);
            assert_eq!(result(&done, "Runtime"), name);
            assert_eq!(result(&done, "Total threads"), threads.to_string());
            assert_eq!(site.threads(0), if runtime == "rayon" { 0 } else { threads });
        }
    }
}

fn classes_verify(classes: &[&str], options: &str) {
    for (solver, class) in SOLVERS.iter().flat_map(|s| classes.iter().map(move |c| (s, c))) {
        let done = verified(&site(), &format!("{solver} --class {class} {options}"));
        assert_eq!(result(&done, "Class"), *class);
    }
}

#[test]
fn classes_w_and_a_give_the_published_values() {
    classes_verify(&["W", "A"], "--threads 2 --runtime rayon");
}

#[test]
#[ignore = "takes minutes; `make test-openmp-large` runs it"]
fn large_classes_give_the_published_values() {
    classes_verify(&["B", "C"], "");
}

#[test]
fn the_default_suits_the_reference_cases() {
    for solver in SOLVERS {
        let site = site();
        let done = verified(&site, &format!("OMP_NUM_THREADS=2 {solver}"));
        assert_eq!(result(&done, "Class"), "R");
        let ledger = site.ledger("rank.0");
        let times: Vec<u64> = ledger.iter().filter_map(|line| line["t"].as_u64()).collect();
        assert!(times[times.len() - 1] - times[0] > 350_000_000, "{times:?}");
        assert!(site.count(0, REGION) > 100 && site.count(0, BARRIER) > 100);
        assert_eq!(site.count(0, IMPLICIT_TASK), 2 * site.count(0, REGION));
    }
}

/// The limit is that of every test's command. Waits that spin would take hours here.
pub fn many_threads_on_one_core_finish_and_are_warned_of(library: Library) {
    let site = library.site();
    let core = "$(sed -n 's/^Cpus_allowed_list:\\s*\\([0-9]*\\).*/\\1/p' /proc/self/status)";
    let has_more = site.sh("getconf _NPROCESSORS_ONLN").text.trim() != "1";
    for (solver, runtime) in SOLVERS.into_iter().flat_map(|s| [(s, "openmp"), (s, "rayon")]) {
        let options = format!("--class S --threads 32 --runtime {runtime}");
        let done = verified(&site, &format!("taskset -c {core} {solver} {options}"));
        assert_eq!(done.text.contains("team of 32 is bound to one core"), has_more);
    }
    // Most of these have no rows. If they woke up to poll, the few that work would starve.
    verified(
        &site,
        &format!("taskset -c {core} openmp-lu --class S --threads 400 --runtime rayon"),
    );
}

#[test]
fn mpiruns_binding_is_warned_of() {
    let site = site();
    let has_more = site.sh("nproc").text.trim() != "1";
    for (binding, warned) in [("hwthread", has_more), ("none", false)] {
        let line = format!("{} -np 1 --bind-to {binding} openmp-cg --class S", site.mpi.mpirun);
        assert_eq!(verified(&site, &line).text.contains("--bind-to none"), warned, "{line}");
    }
}

pub fn the_runtimes_own_settings_apply(library: Library) {
    let site = library.site();
    let binding = "OMP_PLACES=threads OMP_PROC_BIND=spread OMP_NUM_THREADS=2,1";
    let show = "OMP_DISPLAY_AFFINITY=true OMP_AFFINITY_FORMAT='bound to %A.'";
    let done = verified(&site, &format!("{binding} {show} openmp-lu --class S"));
    let places = done.text.lines().filter_map(|line| line.strip_prefix("bound to "));
    let cores: Vec<_> = places.map(|place| place.trim_end_matches('.').parse::<u32>()).collect();
    assert!(cores.len() == 2 && cores.iter().all(Result::is_ok), "{}", done.text);

    for solver in SOLVERS {
        verified(&site, &format!("OMP_DYNAMIC=true {solver} --class S --threads 5"));
        verified(&site, &format!("OMP_THREAD_LIMIT=2 {solver} --class S --threads 5"));
        assert_eq!(site.threads(0), 2);
    }
}

#[test]
fn a_faulty_library_gives_a_wrong_result() {
    let site = site();
    let meddler = site.meddler();
    for (program, fault, says) in [
        ("openmp-cg --class S", "pow MEDDLE_AT=1", "zeta is"),
        ("openmp-lu --class S", "rerun MEDDLE_AT=30", "residual norm 1 is"),
        ("openmp-fortran-host", "rerun MEDDLE_AT=1", "element 1 is 3, not 2"),
    ] {
        let done = site.sh(&format!("{meddler} MEDDLE={fault} {program}"));
        done.failed_saying(says);
        assert_eq!(done.code, Some(1));
        assert!(program.contains("fortran") || result(&done, "Verification") == "UNSUCCESSFUL");
        let report = site.checker("verify", ".");
        assert!(errors(&report).iter().any(|error| error["kind"] == "wrong-result"), "{report:#}");
    }
}

#[test]
fn nonsense_is_wrong_usage() {
    for (line, says) in [
        ("openmp-cg --class D", "possible values: S, W, A, B, C, R"),
        ("openmp-lu --threads 0", "--threads"),
        ("openmp-lu --min-time=-1", "number of seconds"),
        ("OMP_NUM_THREADS=two openmp-cg", "OMP_NUM_THREADS=\"two\""),
    ] {
        let done = site().sh(line);
        done.failed_saying(says);
        assert_eq!(done.code, Some(2), "{line}");
    }
}

pub fn fortran_prints_the_references_values(library: Library) {
    let site = library.site();
    let text = site.sh("openmp-fortran-host").ok().text.replace(' ', "");
    let values = (0..=20).map(|index| format!("values({index})={}\n", index + index % 2));
    assert!(text.contains(&format!("[phase1]finalvalues:\n{}", String::from_iter(values))));
    assert_eq!((site.count(0, REGION), site.threads(0)), (1, 2));
}
