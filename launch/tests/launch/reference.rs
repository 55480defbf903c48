//! The built-in cases against ROCm's own harnesses: command lines, environments and patterns.

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::{Done, Tree};

/// Every built-in case's plan, on a machine with nothing installed: so for the newest versions.
fn plan(options: &str) -> Done {
    let mut tree = Tree::new();
    tree.env("PATH", "/absent")
        .launch(&format!("run --dry-run --json --workloads /usr -o /o {options}"))
        .exits(0)
}

fn case(id: &str) -> &'static Value {
    static CASES: LazyLock<Vec<Value>> = LazyLock::new(|| plan("").cases());
    CASES.iter().find(|case| case["id"] == id).unwrap_or_else(|| panic!("there is no {id}"))
}

/// The steps, with `OUT` for the output directory and `W` for that of the workloads.
fn commands(case: &Value) -> Vec<String> {
    let line = |step: &Value| {
        let words: Vec<&str> =
            step["words"].as_array().unwrap().iter().map(|w| w.as_str().unwrap()).collect();
        words.join(" ").replace(case["job"]["cwd"].as_str().unwrap(), "OUT").replace("/usr/", "W/")
    };
    case["job"]["steps"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn each_mode_has_the_references_command_line() {
    for (id, expected) in [
        ("mpi/mpi/baseline-np2", &["L W/mpi-example"][..]),
        ("mpi/mpi/rocprof-sys-sampling-np2", &["L rocprof-sys-sample -- W/mpi-example"]),
        ("mpi/small/reduce-rocprof-sys-sys_run-np2", &["L rocprof-sys-run -- W/reduce 30"]),
        (
            "mpi/small/reduce-rocprof-sys-binary_rewrite-np2",
            &[
                "rocprof-sys-instrument -o OUT/reduce.inst -e -v 2 --label file line --min-instructions 0 --print-instrumented functions -- W/reduce",
                "L rocprof-sys-run -- OUT/reduce.inst 30",
            ],
        ),
        (
            "openmp/fortran-host/rocprof-sys-runtime_instrument-t2",
            &[
                "rocprof-sys-instrument -e -v 2 --label return args --print-instrumented functions -- W/openmp-fortran-host",
            ],
        ),
        (
            "openmp/fortran-offload/rocprof-sys-runtime_instrument-t2",
            &[
                "rocprof-sys-instrument -e -v 2 --label return args -MI libomptarget --print-instrumented functions -- W/openmp-fortran-offload --require-gpu",
            ],
        ),
        (
            "shmem/pingpong/rocprof-sys-sys_run-np2",
            &["oshrun -n 2 rocprof-sys-run -- W/shmem_pingpong"],
        ),
        (
            "shmem/rocshmem/rocshmem-rocprofv3-trace-np2",
            &[
                "L rocprofv3 --rocshmem-trace -d OUT/%tag%-trace/rank.%env{OMPI_COMM_WORLD_RANK}% -o out_%pid% --output-format json rocpd -o out --log-level env -- W/rocshmem-demo --backend rocshmem",
            ],
        ),
        (
            "mpi/small/reduce-rocprofv3-trace-np2",
            &[
                "L rocprofv3 --marker-trace -d OUT/%tag%-trace/rank.%env{OMPI_COMM_WORLD_RANK}% -o out_%pid% --output-format json rocpd -- W/reduce 30",
            ],
        ),
        (
            "gpu/vmul/hip-rocprofv3-trace-t2",
            &[
                "rocprofv3 --kernel-trace --memory-copy-trace -d OUT/%tag%-trace/rank.%env{TRACEWITNESS_RANK}% -o out_%pid% --output-format json rocpd -- W/openmp-target --backend hip",
            ],
        ),
        (
            "mpi/small/reduce-nsys-trace-np2",
            &[
                "L nsys profile -t mpi,nvtx -s none --cpuctxsw=none --mpi-impl=openmpi -o OUT/rank.%q{OMPI_COMM_WORLD_RANK}/out --export=sqlite W/reduce 30",
            ],
        ),
    ] {
        let expected: Vec<String> = expected
            .iter()
            .map(|line| line.replace("L ", "mpirun --oversubscribe -n 2 "))
            .collect();
        assert_eq!(commands(case(id)), expected);
    }
}

#[test]
fn each_rewrite_has_the_references_arguments() {
    for (id, arguments) in [
        ("mpi/mpi/*-np2", "--label file line return args --min-instructions 0"),
        ("mpi/perfetto-merge/*-np2", "--label file line --min-instructions 0"),
        ("mpi/flat/*-np2", "--label file line args --min-instructions 0"),
        ("mpi/flat-mpip/*-np2", "--label file line args --min-instructions 0"),
        ("openmp/cg/*-t2", "--instrument-loops"),
        ("openmp/lu/*-t2", "--instrument-loops"),
        ("openmp/fortran-host/*-t2", "--instrument-loops"),
        ("openmp/fortran-offload/*-t2", "--instrument-loops"),
    ] {
        let rewrite = &commands(case(&id.replace('*', "rocprof-sys-binary_rewrite")))[0];
        assert!(
            rewrite.contains(&format!(
                ".inst -e -v 2 {arguments} --print-instrumented functions -- W/"
            )),
            "{rewrite}"
        );
    }
}

#[test]
fn each_case_has_exactly_the_references_environment() {
    let base = "TRACE=ON PROFILE=ON TIME_OUTPUT=OFF USE_SAMPLING=ON USE_PROCESS_SAMPLING=ON FILE_OUTPUT=ON CI=ON USE_PID=OFF \
        CONFIG_FILE= DEFAULT_MIN_INSTRUCTIONS=64 LOG_LEVEL=info SAMPLING_FREQ=300 SAMPLING_DELAY=0.05 SAMPLING_GPUS=all";
    let flat = "COUT_OUTPUT=ON FLAT_PROFILE=ON COLLAPSE_PROCESSES=ON COLLAPSE_THREADS=ON TIMELINE_PROFILE=OFF SAMPLING_FREQ=50 \
        TIMEMORY_COMPONENTS=wall_clock,trip_count USE_SAMPLING=OFF";
    let mpip = "USE_SAMPLING=OFF USE_PROCESS_SAMPLING=OFF USE_MPIP=ON DEBUG=OFF VERBOSE=2 DL_VERBOSE=2 LOG_LEVEL=trace";
    let ompt = "USE_OMPT=ON TIMEMORY_COMPONENTS=wall_clock,trip_count,peak_rss";
    let cpu = "USE_OMPT=OFF USE_PROCESS_SAMPLING=OFF SAMPLING_CPUTIME=ON MONOCHROME=ON";
    let duration = "SAMPLING_FREQ=100 SAMPLING_DELAY=0.1 SAMPLING_DURATION=0.25 SAMPLING_REALTIME=ON SAMPLING_CPUTIME_FREQ=1000 \
        SAMPLING_REALTIME_FREQ=500 VERBOSE=2";
    let domains = "ROCM_DOMAINS=hip_api,hsa_api,kernel_dispatch";
    for (id, sets) in [
        ("mpi/mpi/*-sampling-np2", &["VERBOSE=1"][..]),
        (
            "mpi/perfetto-merge/*-sampling-np2",
            &["VERBOSE=1 MERGE_PERFETTO_FILES=ON PERFETTO_COMBINE_TRACES=ON"],
        ),
        ("mpi/flat/*-sampling-np2", &[flat]),
        ("mpi/flat-mpip/*-sampling-np2", &[flat, "USE_MPIP=ON STRICT_CONFIG=OFF"]),
        ("mpi/small/bcast-*-sys_run-np2", &[mpip]),
        ("mpi/small/all2all-*-sys_run-np2", &[mpip, "DEBUG=ON VERBOSE=3 DL_VERBOSE=3"]),
        ("openmp/cg/*-sampling-t2", &[ompt, "USE_SAMPLING=OFF COUT_OUTPUT=ON"]),
        ("openmp/lu/*-sampling-t2", &[ompt, "SAMPLING_FREQ=50 COUT_OUTPUT=ON"]),
        ("openmp/sampling-duration/openmp-lu-*-sampling-t2", &[ompt, cpu, duration]),
        (
            "openmp/no-tmp-files/*-sampling-t2",
            &[ompt, cpu, "SAMPLING_REALTIME=OFF SAMPLING_CPUTIME_FREQ=700 USE_TEMPORARY_FILES=OFF"],
        ),
        ("openmp/target/*-sys_run-t2", &[ompt, domains]),
        ("openmp/fortran-host/*-sys_run-t2", &[ompt, "COUT_OUTPUT=ON"]),
        ("openmp/fortran-offload/*-sys_run-t2", &[ompt, domains, "COUT_OUTPUT=ON"]),
        ("shmem/pingpong/*-sampling-np2", &["USE_SHMEM=ON"]),
    ] {
        let env = case(&id.replace('*', "rocprof-sys"))["job"]["env"].as_object().unwrap();
        let pairs = [base].into_iter().chain(sets.iter().copied()).flat_map(str::split_whitespace);
        let pairs = pairs.map(|pair| pair.split_once('=').unwrap());
        let expected: serde_json::Map<_, _> =
            pairs.map(|(name, value)| (format!("ROCPROFSYS_{name}"), json!(value))).collect();
        let mut own = env.clone();
        own.retain(|name, _| name.starts_with("ROCPROFSYS_") && name != "ROCPROFSYS_OUTPUT_PATH");
        assert_eq!(own, expected, "{id}");
        assert_eq!(
            ["OMP_PROC_BIND", "OMP_PLACES", "OMP_NUM_THREADS"].map(|name| &env[name]),
            ["spread", "threads", "2"]
        );
    }
}

#[test]
fn the_patterns_accept_and_reject_what_the_references_do() {
    let flat = [
        "mpi-example.inst",
        "MPI_Init_thread",
        "pthread_create",
        "MPI_Comm_size",
        "MPI_Comm_rank",
        "MPI_Barrier",
        "MPI_Alltoall",
    ];
    let flat = flat.map(|row| format!("| >>> {row} | 1 |\n")).concat();
    let files = "Outputting '/o/np12/perfetto-trace-0.proto'\nOutputting '/o/wall_clock-0.txt'\n";
    let merged = "Successfully executed: /opt/libexec/rocprof-sys-merge-output.sh\n";
    for (name, good, bad) in [
        ("mpi/mpi/*-np2", files, format!("{files}Outputting '/o/metadata-4242.json'")),
        (
            "mpi/mpi/*-np2",
            "/o/wall_clock-0.txt\n/o/perfetto-trace-0.pftrace",
            "wall_clock-0.txt".into(),
        ),
        ("mpi/perfetto-merge/*-np2", merged, format!("{merged}Script not found")),
        ("mpi/flat/*-np2", &flat, flat.replace("Comm_size", "Comm_rank")),
        ("mpi/flat-mpip/*-np2", &flat, flat.replace("Alltoall", "Send")),
        ("openmp/lu/*-t2", "|_omp_parallel", "omp_parallel".into()),
        ("openmp/lu/*-t2", "|_omp_", "|_omp_ 0 instrumented loops in procedure".into()),
        ("openmp/fortran-host/*-t2", "omp_parallel", "omp_parallel\n### ERROR ###".into()),
        ("openmp/fortran-offload/*-t2", "__omp_offloading_1", "omp_parallel".into()),
    ] {
        let expected = &case(&name.replace('*', "rocprof-sys-binary_rewrite"))["expectations"];
        let keys = format!("pass: {}\nfail: {}", expected["pass"], expected["fail"]);
        let tree = Tree::new();
        tree.write("good", good).script("good", "cat \"$T/good\"", &keys);
        tree.write("bad", bad).script("bad", "cat \"$T/bad\"", &keys);
        tree.run("").has("good", "passed", "").has("bad", "failed", "match");
    }
}

#[test]
fn each_rank_has_its_own_output_under_srun_too() {
    let plan = plan("--site srun -k small/reduce");
    let id = |profiler| format!("mpi/small/reduce-{profiler}-np2");
    assert!(commands(&plan.case(&id("rocprofv3-trace")))[0].contains("rank.%env{SLURM_PROCID}%"));
    assert!(commands(&plan.case(&id("uftrace-trace")))[0].contains("rank.${SLURM_PROCID}/"));
    let env = &plan.case(&id("rocprof-sys-sys_run"))["job"]["env"];
    assert!(
        env["ROCPROFSYS_OUTPUT_PATH"].as_str().unwrap().ends_with("/out/rank.%env{SLURM_PROCID}%")
    );
}
