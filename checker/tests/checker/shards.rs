//! `verify --shard` and `merge` give what one `verify` gives.

use std::collections::BTreeSet;
use std::ffi::{CString, OsStr};
use std::fs::{self, File};
use std::io::Read;
use std::os::fd::FromRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use fastrand::Rng;
use serde_json::json;
use walkdir::WalkDir;

use crate::support::{Capture, Output};

/// Those with several ranks or processes, in every layout and format.
const CAPTURES: [&str; 17] = [
    "eztrace-probe",
    "eztrace-ring",
    "nsys-bcast",
    "nsys-ring",
    "nsys2026-noledger-loss",
    "rocprofsys-merged-perfetto",
    "rocprofsys-mpi-send-recv",
    "rocprofsys-ring",
    "rocprofsys-wrong-rank-name",
    "rocprofsys-wrong-rank-overwrite",
    "rocprofv3-bare",
    "rocprofv3-fork-csv",
    "rocprofv3-no-options",
    "rocprofv3-per-rank",
    "rocprofv3-ring",
    "rocprofv3-shared-name",
    "uftrace-ring",
];

/// The parts of a run's shards, outside that run.
struct Parts(Capture);

impl Parts {
    fn of(run: &Capture, args: &str, count: u32) -> Self {
        let parts = Self(Capture::empty());
        (1..=count).for_each(|number| drop(parts.add(run, args, number, count)));
        parts
    }

    fn add(&self, run: &Capture, args: &str, number: u32, count: u32) -> Output {
        let part = self.0.path("parts/%rank%.part");
        run.run(&format!("verify {args} --shard {number}/{count} --part {}", part.display()))
    }

    fn merge(&self, args: &str) -> Output {
        self.0.run(&format!("merge {args}"))
    }

    #[track_caller]
    fn refused(&self, args: &str, words: &str) {
        let Output { code, out, err } = self.merge(args);
        assert!(code == 2 && out.is_empty() && err.contains(words), "{code}: {out}{err}");
    }
}

#[track_caller]
fn assert_alike(merged: &Output, whole: &Output, case: &str) {
    assert_eq!((merged.code, &merged.err), (whole.code, &whole.err), "{case}");
    let same = merged.out.bytes().zip(whole.out.bytes()).take_while(|(a, b)| a == b).count();
    let near =
        |text: &str| -> String { text.chars().skip(same.saturating_sub(200)).take(600).collect() };
    assert!(merged.out == whole.out, "{case}\n{}\nis not\n{}", near(&merged.out), near(&whole.out));
}

fn files(run: &Capture) -> Vec<PathBuf> {
    let entries = WalkDir::new(run.path(".")).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}

/// Does one thing to a run that a failing job, profiler or user does, and says which.
fn damage(run: &Capture, random: &mut Rng) -> String {
    let files = files(run);
    let Some((file, other)) = random.choice(&files).zip(random.choice(&files)) else {
        return String::new();
    };
    let (bytes, way) = (fs::read(file).unwrap(), random.u8(..10));
    let ledgers = files.iter().filter(|file| file.ends_with("ledger.jsonl"));
    let ledger = random.choice(ledgers.collect::<Vec<_>>()).and_then(|file| file.to_str());
    let is_sound = |ledger: &&str| {
        let lines = String::from_utf8_lossy(&run.read(ledger)).into_owned();
        lines.lines().all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok())
            && lines.starts_with('{')
            && lines.lines().count() > 2
    };
    match (way, ledger.filter(is_sound)) {
        (0, _) => fs::remove_file(file).unwrap(),
        (1, _) => fs::write(file, &bytes[..random.usize(..=bytes.len())]).unwrap(),
        (2, _) => fs::write(other.with_file_name(file.file_name().unwrap()), bytes).unwrap(),
        (3, _) => fs::rename(file, other.with_file_name(file.file_name().unwrap())).unwrap(),
        (4, Some(ledger)) => run.retime(ledger, |time| time + 50_000_000),
        (5, Some(ledger)) => {
            run.ledger(ledger, |lines| drop(lines.remove(random.usize(1..lines.len()))))
        }
        (6, Some(ledger)) => run.ledger(ledger, |lines| {
            (lines[0]["run"], lines[0]["started_ms"]) = ("earlier".into(), 1.into());
        }),
        (7, Some(ledger)) => run.ledger(ledger, |lines| {
            (lines[0]["host"], lines[0]["clock_id"]) = ("far".into(), "far".into());
        }),
        (8, Some(ledger)) => fs::remove_dir_all(Path::new(ledger).parent().unwrap()).unwrap(),
        _ => fs::write(file, "").unwrap(),
    }
    format!("{way} on {file:?}, {other:?} or {ledger:?}")
}

#[test]
fn any_split_of_any_run_merges_to_its_report_once_the_run_is_gone() {
    let setting = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let (seed, cases) = (setting("PROPTEST_RNG_SEED", 1), setting("PROPTEST_CASES", 68));
    let mut causes = BTreeSet::new();
    for (case, name) in (0..cases).zip(CAPTURES.iter().cycle()) {
        let (run, mut random) = (Capture::open(name), Rng::with_seed(seed << 32 | case));
        let faults = if case < CAPTURES.len() as u64 { 0 } else { random.u8(1..=2) };
        let done: Vec<String> = (0..faults).map(|_| damage(&run, &mut random)).collect();
        if !run.path(".").exists() {
            continue;
        }
        let rank_dirs =
            (0..8).map(|rank| format!("rank.{rank} ")).filter(|dir| run.path(dir.trim()).exists());
        let glob: String = rank_dirs.collect();
        let args = match random.u8(..8) {
            _ if faults == 0 && !glob.is_empty() => ".",
            0 | 1 => "--no-ledger .",
            2 if !glob.is_empty() => &glob,
            3 if run.path("rank.1").exists() => "rank.1 --strict",
            4 => "--expect mpi .",
            _ => ".",
        };
        let shown = random.choice(["--json", "--json", "--json --timelines", "--verbose"]).unwrap();
        let (whole, count) = (run.run(&format!("verify {args} {shown}")), random.u32(1..=4));
        let parts = Parts::of(&run, args, count);
        drop(run);
        let case = format!("case {case}: {name}, {args} in {count}, after {done:?}");
        assert_alike(&parts.merge(&format!("parts {shown}")), &whole, &case);
        let words = whole.out.split("\"cause\":\"").skip(1);
        causes.extend(words.map(|rest| rest.split('"').next().unwrap().to_owned()));
    }
    for cause in ["ranks-offset", "ledger-absent", "cut-short"] {
        assert!(causes.contains(cause), "no case had {cause}: {causes:?}");
    }
}

#[test]
fn what_only_several_ranks_show_is_found_with_each_in_its_own_shard() {
    let across_hosts = Capture::open("eztrace-ring");
    across_hosts.ledger("rank.1/ledger.jsonl", |lines| lines[0]["clock_id"] = "far".into());
    for (run, args, cause) in [
        (Capture::open("eztrace-ring"), ".", "ranks-offset"),
        (across_hosts, ".", "received-before-sent"),
        (Capture::open("nsys2026-noledger-loss"), "--no-ledger .", "unpaired-messages"),
    ] {
        let merged = Parts::of(&run, args, 4).merge("parts --json");
        assert_alike(&merged, &run.run(&format!("verify --json {args}")), cause);
        assert!(merged.out.contains(cause), "{cause}: {}", merged.out);
    }
}

#[test]
fn the_page_is_the_same_and_needs_no_profiler_file() {
    let run = Capture::open("eztrace-ring");
    let data = include_str!("../../../profile/profilers/eztrace.toml");
    run.write("own.toml", data.replacen("name = \"eztrace\"", "name = \"own\"", 1));
    let args = ". --profiler own.toml";
    let (whole, parts) =
        (run.run(&format!("verify {args} --html page.html")), Parts::of(&run, args, 2));
    run.remove("own.toml");
    assert_alike(&parts.merge("parts --html page.html"), &whole, "text");
    assert!(whole.out.contains("(own") && parts.0.text("page.html") == run.text("page.html"));
}

/// A run of four ranks on two hosts with the same pids, each with one range. `place` gives the
/// paths of a rank's ledger and trace, from its rank, host and pid.
fn four_ranks(place: impl Fn(u64, &str, u64) -> [String; 2]) -> (Capture, Vec<[String; 2]>) {
    let (run, mut places) = (Capture::empty(), Vec::new());
    for rank in 0..4 {
        let (host, pid) = (format!("node{}", rank / 2), 4000 + rank % 2);
        let [ledger, trace] = place(rank, &host, pid);
        let lines = [
            json!({"ledger": 1, "workload": "w", "run": "r", "rank": rank, "size": 4, "host": host, "pid": pid, "clock": "boottime"}),
            json!({"layer": "marker", "name": "a", "tid": pid, "t0": 1000, "t1": 2000}),
            json!({"end": "ok", "t": 3000}),
        ];
        run.write(&ledger, lines.map(|line| format!("{line}\n")).concat());
        let columns = "Domain,Function,Process_Id,Thread_Id,Start_Timestamp,End_Timestamp";
        run.write(&trace, format!("{columns}\nMARKER_CORE_RANGE_API,a,{pid},{pid},1100,1900\n"));
        places.push([ledger, trace]);
    }
    (run, places)
}

/// Which of some files any process opens during `work`.
fn opened<'a>(run: &Capture, files: &[&'a str], work: impl FnOnce()) -> BTreeSet<&'a str> {
    // SAFETY: the descriptor is new, and checked before it is owned.
    let (descriptor, mut events) = unsafe {
        let descriptor = libc::inotify_init1(libc::IN_NONBLOCK | libc::IN_CLOEXEC);
        assert!(descriptor >= 0);
        (descriptor, File::from_raw_fd(descriptor))
    };
    let watch = |file: &&str| {
        let path = CString::new(run.path(file).as_os_str().as_bytes()).unwrap();
        // SAFETY: the descriptor is open, and the path ends in a zero.
        let watch = unsafe { libc::inotify_add_watch(descriptor, path.as_ptr(), libc::IN_OPEN) };
        assert!(watch >= 0, "{file}");
        watch
    };
    let watches: Vec<i32> = files.iter().map(watch).collect();
    work();
    let mut bytes = vec![0; 1 << 16];
    let length = events.read(&mut bytes).unwrap();
    let seen = bytes[..length].chunks(size_of::<libc::inotify_event>());
    let seen: Vec<i32> =
        seen.map(|event| i32::from_ne_bytes(event[..4].try_into().unwrap())).collect();
    files.iter().zip(watches).filter(|(_, watch)| seen.contains(watch)).map(|own| *own.0).collect()
}

#[test]
fn a_shard_opens_only_its_own_ranks_files() {
    const CSV: &str = "marker_api_trace.csv";
    type Layout = fn(u64, &str, u64) -> [String; 2];
    let layouts: [Layout; 6] = [
        |r, _, _| [format!("rank.{r}/ledger.jsonl"), format!("rank.{r}/out_{CSV}")],
        |r, host, pid| [format!("{host}/p{r}/ledger.jsonl"), format!("{host}/p{r}/{pid}_{CSV}")],
        |r, host, pid| [format!("rank.{r}/ledger.jsonl"), format!("out/{host}/{pid}_{CSV}")],
        |r, _, _| [format!("rank.{r}/ledger.jsonl"), format!("out/rank{r}_{CSV}")],
        |r, _, _| [format!("rank.{r}/ledger.jsonl"), format!("out/{r}/out_{CSV}")],
        |r, _, _| [format!("ledger-{r}.jsonl"), format!("{r}_{CSV}")],
    ];
    for layout in layouts {
        let ((run, places), parts) = (four_ranks(layout), Parts(Capture::empty()));
        let all: Vec<&str> = places.iter().flatten().map(String::as_str).collect();
        for (number, own) in (1..).zip(&places) {
            let opened = opened(&run, &all, || assert_eq!(parts.add(&run, ".", number, 4).code, 0));
            assert_eq!(opened, own.iter().map(String::as_str).collect());
        }
        run.verify(".").passed(4);
        assert_alike(&parts.merge("parts --json"), &run.run("verify . --json"), all[1]);

        // Nobody claims the file of a process that has no ledger, and it must not be overlooked.
        run.rename(&places[3][1], &layout(3, "node1", 5000)[1]);
        run.replace(&layout(3, "node1", 5000)[1], "4001", "5000");
        assert_alike(
            &Parts::of(&run, ".", 3).merge("parts --json"),
            &run.run("verify . --json"),
            all[1],
        );
    }
}

#[test]
fn a_shard_holds_a_shared_archive_against_its_own_ledgers_only() {
    let (run, parts) = (Capture::open("eztrace-ring"), Parts(Capture::empty()));
    let ledgers = ["rank.0/ledger.jsonl", "rank.1/ledger.jsonl"];
    for (number, own) in (1..).zip(ledgers) {
        assert_eq!(opened(&run, &ledgers, || drop(parts.add(&run, ".", number, 2))), [own].into());
    }
}

fn by_directory() -> Capture {
    four_ranks(|r, _, _| {
        [format!("rank.{r}/ledger.jsonl"), format!("rank.{r}/out_marker_api_trace.csv")]
    })
    .0
}

#[test]
fn parts_that_do_not_make_one_run_are_refused() {
    let run = by_directory();
    let parts = Parts::of(&run, ".", 3);
    assert_eq!(parts.merge("parts/2.part parts/0.part parts/1.part").code, 0);
    parts.refused("parts/0.part parts/2.part", "1 part of 3 is absent: shard 2/3");
    parts.refused("parts/1.part", "2 parts of 3 are absent: shard 1/3, 3/3");
    parts.refused("parts parts/1.part", "shard 2/3 is there twice");
    parts.refused("parts nothing.part", "nothing.part: No such file");

    let sound = parts.0.read("parts/1.part");
    for length in [0, 5, 36, sound.len() / 2, sound.len() - 1] {
        parts.0.write("parts/1.part", &sound[..length]);
        parts.refused("parts", "1.part: this part is cut short or damaged");
    }
    let mut flipped = sound.clone();
    flipped[sound.len() / 2] ^= 4;
    parts.0.write("parts/1.part", flipped);
    parts.refused("parts", "1.part: this part is cut short or damaged");
    let end = sound.iter().position(|&byte| byte == b'\n').unwrap();
    parts.0.write("parts/1.part", [&sound[..end], b"-rc1", &sound[end..]].concat());
    parts.refused("parts", "-rc1, and this checker is");
    parts.0.write("parts/1.part", "{}\n");
    parts.refused("parts", "this is not a part");
    parts.0.remove("parts/1.part");

    for args in [". --strict", ". --no-ledger", ". --ignore otf2", ". --profiler-version 9"] {
        parts.add(&run, args, 2, 3);
        parts.refused("parts", "other options");
    }
    parts.add(&run, ".", 2, 2);
    parts.refused("parts", "the earlier split");
    parts.add(&by_directory(), ".", 2, 3);
    parts.refused("parts", "of another run");
    // A rerun in the same place.
    (0..4).for_each(|rank| run.replace(&format!("rank.{rank}/ledger.jsonl"), "3000", "30000"));
    parts.add(&run, ".", 2, 3);
    parts.refused("parts", "ledger.jsonl changed between their shards");
}

#[test]
fn a_part_replaces_only_a_part_and_may_lie_in_the_run() {
    let run = by_directory();
    let ledger = run.read("rank.0/ledger.jsonl");
    for target in ["rank.0/ledger.jsonl", "rank.0", "/dev/null"] {
        let output = run.run(&format!("verify . --shard 1/1 --part {target}"));
        assert!(output.code == 2 && output.err.contains("will not be replaced"), "{}", output.err);
    }
    assert_eq!(run.read("rank.0/ledger.jsonl"), ledger);
    for number in [1, 2, 1] {
        assert_eq!(
            run.run(&format!("verify . --shard {number}/2 --part parts/%rank%.part")).code,
            0
        );
    }
    assert_eq!(fs::read_dir(run.path("parts")).unwrap().count(), 2);
    assert_alike(&run.run("merge parts"), &run.run("verify ."), "inside");
}

#[test]
fn a_file_that_appears_between_shards_cannot_hide_a_rank() {
    let (run, parts) = (Capture::open("eztrace-ring"), Parts(Capture::empty()));
    run.rename("witness_trace", "trace.2");
    parts.add(&run, ".", 1, 2);
    // Now the archive's directory seems to be numbered for a rank, and so to be the first shard's.
    run.write("logs.1/out.txt", "");
    parts.add(&run, ".", 2, 2);
    parts.refused("parts", "the run changed under them");
}

#[test]
fn a_name_need_not_be_utf8() {
    let run = by_directory();
    fs::rename(run.path("rank.1"), run.path(".").join(OsStr::from_bytes(b"\xff.1"))).unwrap();
    assert_alike(&Parts::of(&run, ".", 2).merge("parts -v"), &run.run("verify . -v"), "bytes");
}

#[test]
fn auto_takes_the_rank_of_any_launcher() {
    let run = by_directory();
    let auto = |variables: &[(&str, &str)], part: &str| {
        let mut shard = Command::new(env!("CARGO_BIN_EXE_checker"));
        shard.args(["verify", ".", "--shard", "auto", "--part", part]).current_dir(run.path("."));
        shard.env_clear().envs(variables.iter().copied()).output().unwrap().status.code()
    };
    let launchers = [
        ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
        ("PMI_RANK", "PMI_SIZE"),
        ("PMIX_RANK", "TRACEWITNESS_SIZE"),
        ("PALS_RANKID", "PMI_SIZE"),
        ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
    ];
    for (number, (rank, size)) in launchers.into_iter().enumerate() {
        assert_eq!(auto(&[(rank, &number.to_string()), (size, "5")], "parts/%rank%"), Some(0));
        assert!(run.path(&format!("parts/{number}")).exists());
    }
    assert_alike(&run.run("merge parts"), &run.run("verify ."), "auto");
    assert_eq!(auto(&[], "%rank%"), Some(2));
    assert_eq!(auto(&[("PMI_RANK", "0"), ("PMI_SIZE", "2")], "one.part"), Some(2));
    for args in ["--shard 0/2 --part p", "--shard 3/2 --part p", "--shard 1/2", "--part p"] {
        assert_eq!(run.run(&format!("verify . {args}")).code, 2);
    }
}
