//! A workload that goes wrong says so, and never hangs the job.

use crate::support::{Mpi, Site, errors};

pub fn a_single_wrong_bit_is_a_wrong_result(mpi: &Mpi) {
    let site = Site::new(mpi);
    let meddle = site.library("meddle");
    for (program, call) in [
        ("all2all", "Alltoall"),
        ("all2all", "Alltoallv"),
        ("allgather", "Allgather"),
        ("allreduce", "Allreduce"),
        ("allreduce", "Reduce"),
        ("bcast 30 1", "Bcast"),
        ("bcast 30 1", "Recv"),
        ("reduce", "Reduce"),
        ("scatter-gather", "Scatter"),
        ("scatter-gather", "Gather"),
        ("send-recv", "Recv"),
        ("mpi-example --delay 0", "Recv"),
        ("mpi-example --delay 0", "Alltoall"),
    ] {
        // The shell keeps the launcher from ending the other rank before its ledger is whole.
        let done = site
            .mpirun(2, &format!("MEDDLE={call} LD_PRELOAD={meddle} {program}; echo exit $?"))
            .ok();
        assert!(
            done.text.contains("exit 1\n") && done.text.contains("wrong result"),
            "{program}, {call}: {}",
            done.text
        );
        let report = site.checker("verify", ".");
        assert!(
            errors(&report).iter().any(|finding| finding["kind"] == "wrong-result"),
            "{report}"
        );
    }
}

pub fn a_panic_on_one_rank_ends_the_job(mpi: &Mpi) {
    let site = Site::new(mpi);
    // Printing to a full device panics, while rank 0 waits in the reduction. Launchers may drop
    // what an aborting rank prints, so that goes to a file.
    site.mpirun(2, "[ $RANK = 0 ] || exec > /dev/full 2> log; exec reduce").failed_saying("");
    assert!(std::fs::read_to_string(site.path("log")).unwrap().contains("rank 1: error: panicked"));
    assert_eq!(site.calls(1), ["Init", "Comm_rank", "Comm_size"]);
}

pub fn a_failed_call_ends_the_job(mpi: &Mpi) {
    let site = Site::new(mpi);
    let meddle = site.library("meddle");
    let done = site.mpirun(
        2,
        &format!("[ $RANK = 0 ] || export MEDDLE=Barrier; LD_PRELOAD={meddle} exec reduce 2>> log"),
    );
    done.failed_saying("");
    assert!(
        std::fs::read_to_string(site.path("log"))
            .unwrap()
            .contains("MPI_Barrier returned the error code")
    );
}

pub fn a_ledger_that_cannot_be_written_ends_the_job(mpi: &Mpi) {
    let site = Site::new(mpi);
    let fails = |line: &str, reason: &str| {
        site.mpirun(2, &format!("exec {line} 2>> log")).failed_saying("");
        let log = std::fs::read_to_string(site.path("log")).unwrap();
        assert!(log.contains(reason), "{log}");
    };
    std::fs::write(site.path("rank.1"), "").unwrap();
    fails("reduce", "cannot write the ledger rank.1/ledger.jsonl");
    fails("reduce --out shared", "put %rank% in the path");
}

#[test]
fn wrong_usage_is_exit_code_2() {
    for line in [
        "allreduce 0",
        "allreduce --bytes 6",
        "bcast 30 5 -n 5",
        "reduce many",
        "PMI_RANK=x PMI_SIZE=2 reduce",
    ] {
        assert_eq!(Site::new(&Mpi::default()).sh(line).code, Some(2), "{line}");
    }
}
