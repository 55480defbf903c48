//! The checker's speed and memory, beside what people use instead. `docs/benchmarks.md` has the
//! method.
//!
//! Arguments choose among `json csv rocpd otf2 scaling ranks machine`. With `BENCH_DIR` set, the generated
//! runs are kept there and used again.

mod machine;
mod measure;
mod runs;

use std::path::{Path, PathBuf};
use std::process::Command;

use measure::{Cost, alternating, command};
use runs::{Format, Run};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const CHECKER: &str = env!("CARGO_BIN_EXE_checker");
const MILLION: u64 = 1_000_000;
const ROUNDS: usize = 5;

const JSON_LOAD: &str = "import json, sys; \
    tool = json.load(open(sys.argv[1]))['rocprofiler-sdk-tool'][0]; \
    print(sum(r['end_timestamp'] - r['start_timestamp'] for r in tool['buffer_records']['marker_api']))";
const DICT_READER: &str = "import csv, sys; \
    rows = csv.DictReader(open(sys.argv[1], newline='')); \
    print(sum(int(r['End_Timestamp']) - int(r['Start_Timestamp']) for r in rows))";
const REGIONS: &str = "SELECT json_extract(extdata, '$.message'), tid, start, end FROM regions";

fn main() -> Result<()> {
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let dir = std::env::var_os("BENCH_DIR").map_or(scratch.path().to_owned(), PathBuf::from);
    let chosen: Vec<String> = std::env::args().skip(1).filter(|a| !a.starts_with('-')).collect();
    let jobs = [
        ("json", json as fn(&Path) -> Result<()>),
        ("csv", csv),
        ("rocpd", rocpd),
        ("otf2", otf2),
        ("scaling", scaling),
        ("ranks", ranks),
        ("machine", machine::measure),
    ];
    for (name, job) in jobs {
        if chosen.is_empty() || chosen.iter().any(|chosen| chosen == name) {
            job(&dir)?;
        }
    }
    Ok(())
}

/// Writes a run, and gives the command that verifies it once that has given the right answer.
fn verifying(run: Run, dir: &Path) -> Result<Command> {
    let mut verify = command(CHECKER, &["verify", "--json"], &run.written(dir)?);
    let report: serde_json::Value = serde_json::from_slice(&verify.output()?.stdout)?;
    let findings = report["findings"].as_array().ok_or("the report has no findings")?;
    let missing: u64 = findings.iter().filter_map(|finding| finding["count"].as_u64()).sum();
    assert!(findings.iter().all(|finding| finding["kind"] == "missing"), "{report:#}");
    assert_eq!(missing, run.lost());
    assert_eq!(report["compared"], run.events * u64::from(run.ranks) - missing);
    Ok(verify)
}

fn beside(format: Format, dir: &Path, peer: impl Fn(&Path) -> Command) -> Result<[Cost; 2]> {
    let run = Run { format, ranks: 1, events: MILLION, lossy: false };
    let ours = verifying(run, dir)?;
    alternating([(ours, 0), (peer(&run.trace(dir, 0)), 0)], ROUNDS)
}

fn json(dir: &Path) -> Result<()> {
    let [ours, peer] = beside(Format::Json, dir, |f| command("python3", &["-c", JSON_LOAD], f))?;
    let ratio = peer.seconds / ours.seconds;
    println!("JSON: {ours}; json.load: {peer}; {ratio:.1} times faster (target: 8, and 250 MB)");
    Ok(())
}

fn csv(dir: &Path) -> Result<()> {
    let [ours, peer] = beside(Format::Csv, dir, |f| command("python3", &["-c", DICT_READER], f))?;
    let ratio = peer.seconds / ours.seconds;
    println!("CSV: {ours}; DictReader: {peer}; {ratio:.1} times faster (target: 5)");
    Ok(())
}

fn rocpd(dir: &Path) -> Result<()> {
    let shell = |file: &Path| command("sqlite3", &["-readonly", "-cmd", REGIONS], file);
    let [ours, peer] = beside(Format::Rocpd, dir, shell)?;
    let ratio = ours.seconds / peer.seconds;
    println!("rocpd: {ours}; sqlite3: {peer}; ratio {ratio:.2} (target: at most 1)");
    Ok(())
}

/// EZTrace writes four records for each collective call.
fn otf2(dir: &Path) -> Result<()> {
    let dir = dir.join("otf2");
    let anchor = dir.join("allreduce_trace/eztrace_log.otf2");
    if !anchor.exists() {
        std::fs::create_dir_all(&dir)?;
        let workload = Path::new(CHECKER).with_file_name("allreduce");
        let mut record = command("eztrace", &["-t", "openmpi"], &workload);
        record.args(["--no-ledger", "-n", &(MILLION / 4).to_string()]).current_dir(&dir);
        let output = record.output()?;
        assert!(output.status.success() && anchor.exists(), "{record:?}: {output:?}");
    }
    let mut ours = command(CHECKER, &["summary"], &anchor);
    assert!(String::from_utf8(ours.output()?.stdout)?.contains("250"));
    let peer = command("otf2-print", &["--silent"], &anchor);
    let [ours, peer] = alternating([(ours, 0), (peer, 0)], 3 * ROUNDS)?;
    let ratio = ours.seconds / peer.seconds;
    println!("OTF2: {ours}; otf2-print: {peer}; ratio {ratio:.2} (target: at most 1.5)");
    Ok(())
}

fn scaling(dir: &Path) -> Result<()> {
    for (format, name) in [(Format::Json, "JSON"), (Format::Csv, "CSV")] {
        let run = |events, lossy| -> Result<(Command, i32)> {
            Ok((verifying(Run { format, ranks: 1, events, lossy }, dir)?, i32::from(lossy)))
        };
        let runs = [run(MILLION, false)?, run(10 * MILLION, false)?, run(10 * MILLION, true)?];
        let [one, ten, lossy] = alternating(runs, 3)?;
        let [whole, third] = [&ten, &lossy].map(|cost| cost.seconds / one.seconds);
        println!(
            "{name}, 1 million: {one}; 10 million: {ten}; with a third missing: {lossy}; \
             ratios {whole:.1} and {third:.1} (target: at most 12)"
        );
    }
    Ok(())
}

fn ranks(dir: &Path) -> Result<()> {
    for (format, name) in [(Format::Json, "JSON"), (Format::Csv, "CSV"), (Format::Rocpd, "rocpd")] {
        let run = Run { format, ranks: 1024, events: 1000, lossy: false };
        let [cost] = alternating([(verifying(run, dir)?, 0)], 3)?;
        println!("{name}, 1,024 ranks: {cost} (target: 5 s and 300 MB)");
    }
    Ok(())
}
