//! What `launch` adds to a case, and how long it takes to list 5,000.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

const ROUNDS: usize = 7;
const RUN_CASES: usize = 200;
const LISTED_CASES: usize = 5000;
const OWN: &str = "case: 1\nworkload: 'true'\nargs: [30]\nledger: false\nenvironment: mpip\nmarks: [a, b]\nfail: 'error: [0-9]+'\n";
const TENSILE: &str = "GlobalParameters: {NumElementsToValidate: -1}\nBenchmarkProblems:\n\
    - - {OperationType: GEMM, DataType: s}\n  - ForkParameters:\n    - KernelLanguage: [Assembly]\n";

fn tree(root: &Path, text: &str, cases: usize) {
    for case in 0..cases {
        let dir = root.join(format!("group{}", case % 50));
        fs::create_dir_all(&dir).unwrap();
        fs::write(dir.join(format!("case{case}.yaml")), text).unwrap();
    }
}

fn seconds(command: &mut Command) -> f64 {
    let start = Instant::now();
    assert!(command.stdout(Stdio::null()).status().unwrap().success(), "{command:?}");
    start.elapsed().as_secs_f64()
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// The medians of two measurements that take turns.
fn side_by_side(a: impl Fn() -> f64, b: impl Fn() -> f64) -> (f64, f64) {
    let (a, b) = (0..ROUNDS).map(|_| (a(), b())).unzip();
    (median(a), median(b))
}

fn main() {
    let dir = tempfile::tempdir().unwrap();
    let launch = |args: &[&str]| {
        seconds(Command::new(env!("CARGO_BIN_EXE_launch")).args(args).current_dir(dir.path()))
    };

    tree(&dir.path().join("run"), OWN, RUN_CASES);
    let bare = || (0..RUN_CASES).map(|_| seconds(&mut Command::new("true"))).sum();
    let (with, without) = side_by_side(|| launch(&["run", "--cases", "run", "-j", "1"]), bare);
    let added_ms = (with - without) * 1000.0 / RUN_CASES as f64;
    println!(
        "{RUN_CASES} cases: {with:.3} s, bare {without:.3} s; {added_ms:.1} ms added to each (target: 20)"
    );

    let mut slowest: f64 = 0.0;
    for (kind, text) in [("own", OWN), ("tensile", TENSILE)] {
        tree(&dir.path().join(kind), text, LISTED_CASES);
        let read = || seconds(Command::new("grep").args(["-rc", ":"]).arg(dir.path().join(kind)));
        let (list, read) = side_by_side(|| launch(&["list", "--json", "--cases", kind]), read);
        println!(
            "listing {LISTED_CASES} {kind} files: {list:.3} s (target: 1), {:.1} times grep -r",
            list / read
        );
        slowest = slowest.max(list);
    }
    assert!(added_ms <= 20.0 && slowest < 1.0, "a target was missed");
}
