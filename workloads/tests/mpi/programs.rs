//! What the programs compute, call and print.

use crate::support::{Mpi, SMALL_PROGRAMS, Site};

fn ends_ok(site: &Site, ranks: usize) {
    for rank in 0..ranks {
        let ledger = site.ledger(&format!("rank.{rank}"));
        assert!(
            ledger[0]["rank"] == rank
                && ledger[0]["size"] == ranks
                && ledger.last().unwrap()["end"] == "ok"
        );
    }
}

pub fn right_at_any_rank_count(mpi: &Mpi) {
    for ranks in [1, 2, 3, 4, 8] {
        // Under MPICH, ranks that share a core spin through whole time slices in each barrier.
        let short = |program| if program == "bcast" && ranks > 2 { "bcast 30 2" } else { program };
        for program in SMALL_PROGRAMS.map(short).into_iter().chain(["mpi-example --delay 0"]) {
            let site = Site::new(mpi);
            site.mpirun(ranks, &format!("exec {program}")).ok();
            ends_ok(&site, ranks);
        }
    }
}

pub fn iterations_and_sizes_can_be_chosen(mpi: &Mpi) {
    let calls = ["Alltoallv", "Scatter", "Allreduce", "Bcast", "Reduce", "Scatter", "Send", "Send"];
    for (program, call) in SMALL_PROGRAMS.into_iter().chain(["mpi-example --delay 0"]).zip(calls) {
        let site = Site::new(mpi);
        site.mpirun(3, &format!("exec {program} --iterations 3 --bytes 100000 --seed 7")).ok();
        ends_ok(&site, 3);
        let mut events = site.ledger("rank.0");
        events.retain(|event| event["name"] == format!("MPI_{call}"));
        assert_eq!(events.len(), if program.starts_with("mpi-") { 3 * 16 } else { 3 }, "{program}");
        assert!(events.iter().all(|event| event["bytes"] == 100_000), "{program}");
    }
}

pub fn the_small_programs_make_the_references_calls(mpi: &Mpi) {
    let trial = |send: &str| {
        let timed = |calls: String| format!("Barrier Wtime {calls} Barrier Wtime ");
        let isend = format!("I{}", send.to_lowercase());
        [
            format!("Comm_rank Comm_size {send}"),
            format!("Comm_rank Comm_size {isend} Wait"),
            "Bcast".into(),
        ]
        .map(timed)
        .concat()
    };
    let same = |calls: &str| [calls; 2].map(|calls| format!("Comm_size {calls} Barrier"));
    for (program, calls, line) in [
        ("all2all", same("Alltoall Alltoallv"), " numbers in bin [0.500000 - 1.000000)"),
        ("allgather", same("Scatter Allgather"), "Avg of all elements from proc 1 is 0."),
        ("allreduce", same("Allreduce Reduce"), ", Standard deviation = 0."),
        (
            "bcast",
            ["Send", "Recv"].map(|call| trial(call).repeat(50)),
            "Data size = 120, Trials = 50\nAvg my_bcast  time = ",
        ),
        ("reduce", same("Reduce"), "Local sum for process 1 - "),
        ("scatter-gather", same("Scatter Gather"), "Avg computed across original data is 0."),
        (
            "send-recv",
            ["Send Recv ", "Recv Send "].map(|pair| format!("Comm_size {}", pair.repeat(5))),
            "0 received ping_pong_count 10 from 1",
        ),
    ] {
        let site = Site::new(mpi);
        let text = site.mpirun(2, &format!("exec {program} 30")).ok().text;
        assert!(text.contains(line), "{text}");
        for (rank, calls) in calls.iter().enumerate() {
            assert_eq!(
                site.calls(rank).join(" "),
                format!("Init Comm_rank {} Finalize", calls.trim_end()),
                "{program}"
            );
        }
    }
}

pub fn mpi_example_makes_the_references_calls(mpi: &Mpi) {
    let site = Site::new(mpi);
    // No send may count on being buffered.
    let meddle = site.library("meddle");
    site.mpirun(3, &format!("MEDDLE=Send LD_PRELOAD={meddle} exec mpi-example 2 --delay 0")).ok();
    let counts: Vec<String> =
        site.counts(1).iter().map(|(call, count)| format!("{call} {count}")).collect();
    let expected = "Alltoall 16, Barrier 8, Comm_dup 1, Comm_rank 5, Comm_size 21, Finalize 1, Init_thread 1, Recv 32, Send 32";
    assert_eq!(counts.join(", "), expected);
    let start = "Init_thread Comm_size Comm_rank Comm_size Barrier Comm_size Send Send Recv Recv";
    assert_eq!(site.calls(0)[..10].join(" "), start);
    let ledger = site.ledger("rank.0");
    let on_main =
        ledger.iter().filter(|event| event["tid"] == ledger[0]["pid"]).map(|event| &event["name"]);
    assert_eq!(on_main.collect::<Vec<_>>(), ["MPI_Init_thread", "MPI_Finalize"]);

    site.mpirun(4, "exec mpi-example --delay 0").ok();
    let counts = site.counts(0);
    let made = [
        "Comm_split",
        "Comm_group",
        "Group_incl",
        "Group_difference",
        "Comm_create_group",
        "Group_free",
    ];
    assert_eq!(made.map(|call| counts[call]), [4, 1, 1, 1, 2, 3]);
}

#[test]
fn a_program_runs_without_a_launcher_and_its_data_follows_the_seed() {
    let site = Site::new(&Mpi::default());
    let [first, again, other] =
        ["allreduce", "allreduce", "allreduce --seed 2"].map(|line| site.sh(line).ok().text);
    assert!(first == again && first != other);
    ends_ok(&site, 1);
}

#[test]
fn the_ledger_goes_where_it_is_told() {
    let site = Site::new(&Mpi::default());
    site.mpirun(2, "TRACEWITNESS_RUN=mine TRACEWITNESS_OUT=a/%rank% exec reduce").ok();
    site.mpirun(2, "TRACEWITNESS_OUT=unused exec reduce --out b%rank%").ok();
    site.mpirun(2, "exec reduce --no-ledger").ok();
    assert!(site.ledger("a/1")[0]["run"] == "mine" && site.ledger("b1")[0]["rank"] == 1);
    assert!(!site.path("unused").exists() && !site.path("rank.0").exists());
}

#[test]
fn each_call_has_a_range_when_roctx_is_there() {
    let site = Site::new(&Mpi::default());
    let markers =
        || site.ledger("rank.0").iter().filter(|event| event["layer"] == "marker").count();
    let preload = format!("LD_PRELOAD={}", site.library("ranges"));
    let text = site.mpirun(1, &format!("{preload} exec reduce")).ok().text;
    let ranges: Vec<&str> = text.lines().filter(|line| line.starts_with('p')).collect();
    let expected: Vec<String> =
        site.calls(0).iter().flat_map(|call| [format!("push MPI_{call}"), "pop".into()]).collect();
    assert_eq!((ranges, markers()), (expected.iter().map(String::as_str).collect(), 6));

    assert!(
        !site.mpirun(1, &format!("{preload} exec reduce --no-markers")).ok().text.contains("push")
    );
    assert_eq!(markers(), 0);
}
