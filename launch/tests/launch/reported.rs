//! The built-in cases catch the faults that users report: in real profilers where one has the fault,
//! and else in `stand_in.c`.

use serde_json::Value;

use crate::support::Tree;

/// The kinds of a case's problems and the causes of its errors.
fn faults(case: &Value) -> Vec<&str> {
    let list = |key: &str| case[key].as_array().unwrap().iter();
    let errors = list("findings").filter(|finding| finding["severity"] == "error");
    let words = list("problems").map(|own| &own["kind"]).chain(errors.map(|own| &own["cause"]));
    words.map(|word| word.as_str().unwrap()).collect()
}

#[test]
fn nsight_systems_is_blind_to_mpi_f08_and_loses_its_ranges_at_a_signal() {
    let tree = Tree::new();
    tree.unpack("nsys-blind");
    for (name, defect) in [("f08", "nsys/mpi-f08"), ("sigterm", "nsys/lost-at-signal")] {
        let case = &tree.launch(&format!("check --json nsys-blind/{name}")).cases()[0];
        assert!(case["outcome"] == "xfailed" && faults(case)[0] == "layer-absent", "{case:#}");
        assert_eq!(case["findings"][0]["defect"], defect);
        // An empty trace can have many causes, so the checker alone names none.
        let alone = tree.launch(&format!("checker verify --json nsys-blind/{name}/out")).exits(1);
        assert_eq!(alone.json()["findings"][0]["defect"], Value::Null);
    }
}

#[test]
fn rocprofv3_waits_for_ever_for_a_child_after_a_signal() {
    let tree = Tree::new();
    let case = &tree.unpack("signal-hang").launch("check --json signal-hang").cases()[0];
    assert!(case["blame"] == "profiler" && faults(case) == ["hang"], "{case:#}");
    assert_eq!(case["problems"][0]["defect"], "rocprofv3/signal-waits-for-children");
}

#[test]
fn a_case_ends_by_its_own_signal_and_by_no_other_failure() {
    let case = |program: &str, script: &str| {
        let tree = crate::blame::profiled(script, "", "ends_by: SIGTERM");
        tree.program("bin/app", &format!("{}\n{program}", tree.read("bin/app")));
        tree.run(crate::blame::DATA).cases().remove(0)
    };
    for script in [r#"trace; exec "$@""#, r#""$@"; trace; exit 143"#, r#""$@"; trace; exit 2"#] {
        assert_eq!(case("kill $$", script)["compared"], 1, "{script}");
    }
    for script in [r#""$@"; trace; kill -SEGV $$"#, r#""$@"; trace; exit 134"#, "exit 2"] {
        assert_eq!(faults(&case("kill $$", script))[0], "crash", "{script}");
    }
}

mod live {
    use std::process::Command;

    use super::*;

    /// The stand-in, installed as rocprofv3.
    struct StandIn {
        tree: Tree,
        /// `LD_PRELOAD` cannot name a path with a space, as a `Tree`'s has.
        _library: tempfile::TempDir,
    }

    impl StandIn {
        fn new() -> Self {
            let (tree, dir) = (Tree::with_programs(), tempfile::tempdir().unwrap());
            let library = dir.path().join("stand_in.so");
            let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/launch/stand_in.c");
            let mut compile = Command::new(std::env::var("MPICC").unwrap_or("mpicc".into()));
            compile.args(["-shared", "-fPIC", source, "-o"]).arg(&library);
            assert!(compile.status().unwrap().success());
            let script = r#"case "$*" in
                --version) exec echo version: 1.3.5 ;;
                *--selected-regions*) export START_PAUSED=1 ;;
                *"--ompt-trace $FAULT "*) kill -ABRT $$ ;;
                esac
                while [ "$1" != -- ]; do shift; done
                shift
                rank=${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-0}}
                export TRACE="${TRACEWITNESS_OUT%\%rank%}$rank/out_marker_api_trace.csv""#;
            let start = format!(r#"LD_PRELOAD={} exec "$@""#, library.display());
            tree.program("bin/rocprofv3", &format!("{script}\n{start}"));
            Self { tree, _library: dir }
        }

        fn qualify(&mut self, fault: &str, options: &str) -> Vec<Value> {
            let line = format!("qualify --json --profiler rocprofv3 {options}");
            let cases = self.tree.env("FAULT", fault).launch(&line).cases();
            assert!(!cases.is_empty());
            cases
        }

        #[track_caller]
        fn passes(&mut self, fault: &str, selection: &str) {
            for case in self.qualify(fault, &format!("-k '{selection}'")) {
                assert_eq!(case["outcome"], "passed", "{case:#}");
            }
        }

        #[track_caller]
        fn is_caught(&mut self, fault: &str, id: &str, expected: &str) {
            let case = &self.qualify(fault, &format!("-k qualify/{id}/rocprofv3-trace"))[0];
            assert!(
                case["blame"] == "profiler" && faults(case)[0] == expected,
                "{fault}: {case:#}"
            );
        }
    }

    #[test]
    #[ignore = "needs the workloads, MPI and profilers"]
    fn a_wrapper_that_aborts_on_a_legal_call_does_not_qualify() {
        let mut profiler = StandIn::new();
        profiler.passes("none", "calls/");
        for (fault, family) in [
            ("in-place", "in-place"),
            ("wildcard", "peers"),
            ("null-peer", "peers"),
            ("waitall", "requests"),
            ("flush", "one-sided"),
            ("file", "io"),
        ] {
            profiler.is_caught(fault, &format!("calls/{family}"), "crash");
        }
    }

    #[test]
    #[ignore = "needs the workloads, MPI and profilers"]
    fn a_profiler_that_misses_fortrans_finalize_does_not_qualify() {
        let mut profiler = StandIn::new();
        profiler.passes("needs-finalize-from-c", "qualify/fortran-mpi");
        let case = &profiler.qualify("needs-finalize-from-c", "-k fortran-f08")[0];
        assert!(
            case["blame"] == "profiler" && case["findings"][0]["kind"] == "no-trace",
            "{case:#}"
        );
    }

    #[test]
    #[ignore = "needs the workloads, MPI and profilers"]
    fn a_trace_must_have_just_the_windows() {
        let mut profiler = StandIn::new();
        profiler.passes("none", "qualify/windows or selected-regions");
        profiler.is_caught("ignores-resume", "selected-regions", "layer-absent");
        profiler.is_caught("ignores-pause", "windows", "extra-events");
        profiler.is_caught("resumes-late", "windows", "lost");
    }

    #[test]
    #[ignore = "needs the workloads, MPI and profilers"]
    fn after_a_signal_the_job_must_end_and_leave_its_trace() {
        let mut profiler = StandIn::new();
        profiler.passes("none", "sigterm or sigint");
        let case = &profiler.qualify("no-flush-on-signal", "-k sigterm")[0];
        assert!(
            case["blame"] == "profiler" && case["findings"][0]["kind"] == "no-trace",
            "{case:#}"
        );
        let case = &profiler.qualify("waits-for-children", "-k sigint --timeout 2")[0];
        assert!(case["outcome"] == "timeout" && faults(case) == ["hang"], "{case:#}");
    }

    #[test]
    #[ignore = "needs the workloads, MPI and profilers"]
    fn a_limit_of_4096_threads_is_met() {
        let mut profiler = StandIn::new();
        profiler.passes("thread-limit", "qualify/threads/rocprofv3-trace");
        profiler.is_caught("thread-limit", "many-threads", "crash");
    }

    #[test]
    #[ignore = "needs the workloads, MPI and profilers"]
    fn each_category_of_ompt_is_tried_on_its_own() {
        let cases = StandIn::new().qualify("task", "-k qualify/ompt");
        let failed = cases.iter().filter(|case| case["outcome"] != "passed");
        let failed: Vec<_> =
            failed.map(|case| (case["id"].as_str().unwrap(), faults(case)[0])).collect();
        assert_eq!(failed, [("qualify/ompt/task/rocprofv3-trace-t2", "crash")]);
    }

    #[test]
    #[ignore = "needs the workloads, MPI and profilers"]
    fn eztrace_lacks_atomics_flushes_and_files_and_crashes_in_place_and_on_mpi_f08() {
        let selection = "-k 'calls/one-sided or calls/io or calls/in-place or fortran-f08'";
        let done = Tree::new().launch(&format!("run --json --profiler eztrace {selection}"));
        let case = |name: &str| done.case(&format!("qualify/{name}/eztrace-trace-np2"));
        for (name, call) in [
            ("calls/one-sided", "MPI_Fetch_and_op"),
            ("calls/one-sided", "MPI_Win_flush"),
            ("calls/io", "MPI_File_write_at"),
        ] {
            let names_it = |own: &Value| own["cause"] == "never-recorded" && own["name"] == call;
            assert!(case(name)["findings"].as_array().unwrap().iter().any(names_it), "{call}");
        }
        if done.json()["profilers"]["eztrace"] == "2.0" {
            assert!(
                done.cases().iter().all(|case| case["outcome"] == "xfailed"),
                "{}",
                done.stderr
            );
            assert_eq!(faults(&case("calls/in-place"))[0], "crash");
            assert_eq!(faults(&case("fortran-f08"))[0], "crash");
        }
    }
}
