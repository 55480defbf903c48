//! The built-in tables, against what each profiler shows a program.

use tracewitness_ledger::Layer::*;

use super::*;

const ROCPROFV3: (&str, &str) = ("ROCP_TOOL_LIBRARIES", "/rocm/lib/librocprofiler-sdk-tool.so");
const ROCPROF_SYS: (&str, &str) = ("ROCPROFSYS_ROOT_PROCESS", "77");

/// The profiler of rank 1 of 2.
fn detect(variables: &[(&str, &str)], libraries: &[&str]) -> Profiler {
    let mut process = Header::new("w", 1, 2);
    (process.host, process.pid, process.argv) = ("n01".into(), 77, vec!["bin/demo".into()]);
    let env = libraries.iter().fold(Environment::of(variables), Environment::with_library);
    Profiler::detect(&env, &process).unwrap()
}

#[test]
fn a_process_on_its_own_has_no_profiler() {
    assert_eq!(Profiler::detect(&Environment::of(&[]), &Header::new("w", 0, 1)), None);
}

#[test]
fn rocprofv3_tells_its_layers_formats_and_version() {
    let variables = [
        ROCPROFV3,
        ("ROCPROF_OMPT_TRACE", "1"),
        ("ROCPROF_MARKER_API_TRACE", "1"),
        ("ROCPROF_KERNEL_TRACE", "0"),
        ("ROCPROF_OUTPUT_FORMAT", "PFTRACE,json"),
    ];
    let found = detect(&variables, &["/rocm/lib/librocprofiler-sdk-tool.so.1.3.5"]);
    assert_eq!((found.name.as_str(), found.version.as_deref()), ("rocprofv3", Some("1.3.5")));
    assert_eq!(found.layers, Some(vec![Openmp, Marker]));
    assert_eq!(found.formats, ["perfetto", "rocprofv3-json"]);
    assert_eq!(detect(&variables, &["/rocm/lib/librocprofiler-sdk-tool.so.1"]).version, None);
}

#[test]
fn rocprofv3_directories_of_rank_1() {
    for (dir, file, output, rank_dir) in [
        ("/w", "", "/w/n01", None),
        ("rank.%env{OMPI_COMM_WORLD_RANK}%", "out", "rank.1", Some("rank.1")),
        ("/w/%tag%-trace/r%rank%", "", "/w/demo-trace/r1/n01", Some("/w/demo-trace/r1")),
        ("/w", "%r_%h/out", "/w/1_n01", Some("/w/1_n01")),
        ("/w/{pid}", "out", "/w/77", Some("/w/77")),
        ("/w/rank.1", "out", "/w/rank.1", Some("/w/rank.1")),
        ("/w/out1", "out", "/w/out1", None),
        ("rank.%env{PMI_RANK}%", "out", "rank.", None),
        ("/w/%launch_time%/%rank%", "out", "/w", None),
    ] {
        let paths = [("ROCPROF_OUTPUT_PATH", dir), ("ROCPROF_OUTPUT_FILE_NAME", file)];
        let found = detect(&[ROCPROFV3, ("OMPI_COMM_WORLD_RANK", "1"), paths[0], paths[1]], &[]);
        assert_eq!(found.output, Some(output.into()), "{dir} {file}");
        assert_eq!(found.rank_dir, rank_dir.map(PathBuf::from), "{dir} {file}");
    }
}

#[test]
fn a_newer_rocprofv3_names_the_variable_of_its_rank() {
    let hydra = [
        ROCPROFV3,
        ("ROCPROF_OUTPUT_PATH", "/w/r%rank%"),
        ("PMI_RANK", "1"),
        ("MPI_LOCALRANKID", "0"),
    ];
    assert_eq!(detect(&hydra, &[]).output, Some("/w/r0/n01".into()));
    let named = [&hydra[..], &[("ROCPROF_MPI_RANK_VAR", "PMI_RANK")]].concat();
    assert_eq!(detect(&named, &[]).rank_dir, Some("/w/r1".into()));
}

#[test]
fn rocprof_sys_has_defaults_and_needs_rocm_for_devices() {
    let (user, sdk) = ("/l/librocprof-sys-user.so.1.2.0", "/l/librocprofiler-sdk.so.1.0.0");
    let layers = |variables: &[(&str, &str)], libraries: &[&str]| {
        detect(&[variables, &[ROCPROF_SYS]].concat(), libraries).layers.unwrap()
    };
    assert_eq!(layers(&[], &[user]), [Mpi, Marker]);
    assert_eq!(layers(&[], &[sdk]), [Mpi, Marker, Kernel, Copy]);
    assert_eq!(layers(&[("ROCPROFSYS_USE_ROCM", "OFF")], &[sdk]), [Mpi]);
    let switches = [("ROCPROFSYS_USE_MPIP", "false"), ("ROCPROFSYS_USE_OMPT", "ON")];
    assert_eq!(layers(&switches, &[]), [Openmp]);
    let domains = ("ROCPROFSYS_ROCM_DOMAINS", "rocshmem_api,kernel_dispatch");
    assert_eq!(layers(&[domains], &[sdk]), [Mpi, Shmem, Kernel]);
}

#[test]
fn rocprof_sys_with_a_settings_file_or_a_filter_has_unknown_layers() {
    let home = tempfile::tempdir().unwrap();
    let at_home = ("HOME", home.path().to_str().unwrap());
    assert!(detect(&[ROCPROF_SYS, at_home], &[]).layers.is_some());
    std::fs::write(home.path().join(".rocprof-sys.cfg"), "").unwrap();
    for variable in [
        at_home,
        ("ROCPROFSYS_CONFIG_FILE", "mine.cfg"),
        ("ROCPROFSYS_DISABLE_CATEGORIES", "mpi"),
        ("ROCPROFSYS_TRACE_DELAY", "1.5"),
    ] {
        assert_eq!(detect(&[ROCPROF_SYS, variable], &[]).layers, None, "{variable:?}");
    }
}

#[test]
fn eztrace_is_noticed_whatever_ld_preload_says() {
    let variables = [("LD_PRELOAD", "libm.so.6"), ("EZTRACE_TRACE", "openmpi ompt")];
    let found = detect(&variables, &["/usr/lib/libeztrace-lib.so"]);
    assert_eq!((found.name.as_str(), found.layers), ("eztrace", Some(vec![Mpi, Openmp])));
    assert_eq!((found.output, found.rank_dir), (Some("./demo_trace".into()), None));
}

#[test]
fn uftrace_directories_that_belong_to_rank_1() {
    for (dir, expected) in [
        ("/x/rank.1", Some("/x/rank.1")),
        ("/x/u1.data", Some("/x/u1.data")),
        ("/x/rank.1/uftrace.data", Some("/x/rank.1")),
        ("/x/run1/uftrace.data", None),
        ("/x/rank.11", None),
    ] {
        let found = detect(&[("UFTRACE_DIR", dir)], &[]);
        assert_eq!((found.output, found.rank_dir), (None, expected.map(PathBuf::from)), "{dir}");
    }
}

#[test]
fn nsys_without_its_settings_has_unknown_layers() {
    let found = detect(&[("LD_PRELOAD", "/n/libToolsInjection64.so")], &[]);
    assert_eq!((found.name.as_str(), found.layers), ("nsys", None));
}
