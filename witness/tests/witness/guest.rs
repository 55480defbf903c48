//! The program does what it would have done alone, whatever becomes of it or of its ledger.

use std::fs;

use crate::support::Site;

#[test]
fn output_exit_code_signals_and_children_are_as_without_it() {
    let site = Site::new().build("guest");
    for (setting, task) in [("", "children"), ("LD_PRELOAD=libm.so.6", "children"), ("", "fail")] {
        let [alone, with] = ["", "witness"].map(|witness| {
            let line = format!("trap \"\" USR2; {setting} {witness} ./guest {task} 3; echo $?");
            let done = site.mpirun(1, &line);
            (done.out, done.err)
        });
        assert_eq!(alone, with);
        assert!(
            with.0.ends_with(if task == "fail" { "done\n7\n" } else { "done\n0\n" }),
            "{with:?}"
        );
        // The forked child's call is not there, and the destructor's is.
        let counts = site.counts(0);
        assert_eq!((counts.get("MPI_Wtime"), counts["MPI_Finalized"]), (None, 1));
        assert_eq!(site.end(0).as_deref(), Some("ok"));
    }
}

#[test]
fn the_program_keeps_the_process_its_input_and_its_open_files() {
    let site = Site::new();
    let [alone, with] = ["", "witness --"].map(|witness| {
        let program = r#"sh -c 'cat; echo $(($$ - $0)) "$@"; ls /proc/$$/fd' $$ --help '' 'a b'"#;
        site.sh(&format!("echo input > file; exec {witness} {program} < file 7< file")).ok().out
    });
    assert_eq!(alone, with);
    assert!(with.starts_with("input\n0 --help  a b\n"), "{with}");
}

#[test]
fn a_crash_leaves_every_call() {
    let site = Site::new().build("guest");
    for (task, status) in [("crash", "139"), ("kill", "137")] {
        let done = site.mpirun(1, &format!("witness ./guest {task} 100; echo $?"));
        assert_eq!(done.out.trim(), status);
        site.sh("flock rank.0/ledger.jsonl true").ok();
        assert_eq!((site.counts(0)["MPI_Barrier"], site.end(0)), (100, None));
    }
}

pub fn abort_on(site: Site) {
    let site = site.build("guest");
    assert!(![0, 124].contains(&site.mpirun(2, "exec witness ./guest abort 100").code));
    // A scribe holds its ledger's lock until it is done.
    site.sh("flock rank.0/ledger.jsonl true && flock rank.1/ledger.jsonl true").ok();
    assert_eq!((site.counts(0)["MPI_Barrier"], site.end(0)), (100, None));
    // The other rank may be killed in its last barrier.
    assert!(site.counts(1)["MPI_Barrier"] >= 99 && site.end(1).is_none());
}

#[test]
fn abort() {
    abort_on(Site::new());
}

#[test]
fn a_full_disk_gives_one_warning() {
    let site = Site::new().build("guest");
    site.sh("mkdir rank.0 && ln -s /dev/full rank.0/ledger.jsonl").ok();
    let done = site.mpirun(1, "exec witness ./guest end 50000").ok();
    done.warns_once("No space left");
    assert_eq!(done.out, "done\n");

    // Here writing fails in the middle. The limit leaves room for MPI's shared memory.
    let line = "rm -r rank.0; ulimit -f 20000; exec witness ./guest end 150000";
    site.mpirun(1, line).ok().warns_once("too large");
    assert!(site.counts(0)["MPI_Barrier"] > 50000 && site.end(0).is_none());
}

#[test]
fn the_program_outlives_its_scribe() {
    let site = Site::new().build("guest");
    // The library's path has the scribe's process id.
    let kill = r#"id=${LD_PRELOAD#/proc/}; COMMAND="kill -9 ${id%%/*}" exec ./guest command 50000"#;
    fs::write(site.path("script"), kill).unwrap();
    let done = site.mpirun(1, "exec witness sh script").ok();
    done.warns_once("has ended");
    assert_eq!((done.out.as_str(), site.end(0)), ("done\n", None));
}

#[test]
fn names_can_be_left_out() {
    let site = Site::new().build("calls");
    site.mpirun(2, "exec witness --leave-out MPI_Wait*,MPI_Init --leave-out MPI_Wtime ./calls")
        .ok();
    let counts = site.counts(1);
    assert!(
        ["MPI_Wait", "MPI_Waitall", "MPI_Init", "MPI_Wtime"]
            .iter()
            .all(|n| !counts.contains_key(*n))
    );
    let tags =
        site.events(1).into_iter().filter(|e| e["name"] == "MPI_Irecv").map(|e| e["tag"].clone());
    assert_eq!(tags.collect::<Vec<_>>(), [3, 4, -1]);
    assert_eq!(site.end(1).as_deref(), Some("ok"));
}

#[test]
fn a_size_limit_ends_the_ledger() {
    let site = Site::new().build("guest");
    let done =
        site.mpirun(1, "exec witness --max-size 64K --out rank.%rank% ./guest end 30000 2").ok();
    done.warns_once("65536 bytes");
    let size = fs::metadata(site.path("rank.0/ledger.jsonl")).unwrap().len();
    assert!((63000..=65536).contains(&size), "{size}");
    assert_eq!((done.out.as_str(), site.end(0).as_deref()), ("done\n", Some("stopped")));
}
