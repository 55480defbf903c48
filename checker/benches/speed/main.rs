//! The checker's speed and memory, beside what people use instead. `docs/benchmarks.md` has the
//! method.
//!
//! Arguments choose among `json csv duckdb rocpd others otf2 memory huge ranks machine`. With
//! `BENCH_DIR` set, the generated runs are kept there and used again.

mod machine;
mod measure;
mod runs;
mod traces;

use std::path::{Path, PathBuf};
use std::process::Command;

use measure::{Cost, alternating, command, mean, once};
use runs::{Format, Run};
use rustix::fs::{Advice, fadvise};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const CHECKER: &str = env!("CARGO_BIN_EXE_checker");
const MILLION: u64 = 1_000_000;
const ROUNDS: usize = 9;

const JSON_LOAD: &str = "import json, sys; \
    tool = json.load(open(sys.argv[1]))['rocprofiler-sdk-tool'][0]; \
    print(sum(r['end_timestamp'] - r['start_timestamp'] for r in tool['buffer_records']['marker_api']))";
const DICT_READER: &str = "import csv, sys; \
    rows = csv.DictReader(open(sys.argv[1], newline='')); \
    print(sum(int(r['End_Timestamp']) - int(r['Start_Timestamp']) for r in rows))";
const REGIONS: &str = "SELECT json_extract(extdata, '$.message'), tid, start, end FROM regions";
/// Counts the events that are in their brackets, and those that are not.
const JOIN: &str = "
    WITH ledger AS (
        SELECT *, row_number() OVER (PARTITION BY name, tid ORDER BY t0) AS place
        FROM read_ndjson('ledger.jsonl',
            columns = {name: 'VARCHAR', tid: 'BIGINT', t0: 'BIGINT', t1: 'BIGINT'})
        WHERE t0 IS NOT NULL),
    trace AS (
        SELECT Function AS name, Thread_Id AS tid, Start_Timestamp AS s, End_Timestamp AS e,
            row_number() OVER (PARTITION BY Function, Thread_Id ORDER BY Start_Timestamp) AS place
        FROM read_csv('out_marker_api_trace.csv'))
    SELECT count_if(t0 <= s AND e <= t1), count_if(s IS NULL OR s < t0 OR e > t1)
    FROM ledger LEFT JOIN trace USING (name, tid, place)";

fn main() -> Result<()> {
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let dir = std::env::var_os("BENCH_DIR").map_or(scratch.path().to_owned(), PathBuf::from);
    let chosen: Vec<String> = std::env::args().skip(1).filter(|a| !a.starts_with('-')).collect();
    let jobs = [
        ("json", json as fn(&Path) -> Result<()>),
        ("csv", csv),
        ("duckdb", duckdb),
        ("rocpd", rocpd),
        ("others", others),
        ("otf2", otf2),
        ("memory", memory),
        ("huge", huge),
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
    println!("JSON: {ours}; json.load: {peer}; {ratio:.1} times faster (target: 25)");
    Ok(())
}

fn csv(dir: &Path) -> Result<()> {
    let [ours, peer] = beside(Format::Csv, dir, |f| command("python3", &["-c", DICT_READER], f))?;
    let ratio = peer.seconds / ours.seconds;
    println!("CSV: {ours}; DictReader: {peer}; {ratio:.1} times faster (target: 15)");
    Ok(())
}

fn duckdb(dir: &Path) -> Result<()> {
    let query = |trace: &Path| {
        let mut query = Command::new("duckdb");
        query.args(["-csv", "-noheader", "-c", JOIN]).current_dir(trace.with_file_name(""));
        query
    };
    let run = Run { format: Format::Csv, ranks: 1, events: MILLION, lossy: false };
    run.written(dir)?;
    let Ok(answer) = query(&run.trace(dir, 0)).output() else {
        println!("SKIPPED: DuckDB, because duckdb is not on the PATH");
        return Ok(());
    };
    assert_eq!(String::from_utf8(answer.stdout)?.trim(), format!("{MILLION},0"));
    let [ours, peer] = beside(Format::Csv, dir, query)?;
    let ratio = peer.seconds / ours.seconds;
    println!("CSV: {ours}; DuckDB: {peer}; {ratio:.1} times faster (target: 5)");
    Ok(())
}

/// The formats that have no peer.
fn others(dir: &Path) -> Result<()> {
    for format in [Format::Perfetto, Format::Nsys, Format::NsysMpi, Format::Chrome] {
        let run = Run { format, ranks: 1, events: MILLION, lossy: false };
        let [cost] = alternating([(verifying(run, dir)?, 0)], ROUNDS)?;
        let rate = 1.0 / cost.cpu_seconds;
        println!("{format:?}: {cost}; {rate:.1} million events a second and core (target: 2)");
    }
    Ok(())
}

fn rocpd(dir: &Path) -> Result<()> {
    let shell = |file: &Path| command("sqlite3", &["-readonly", "-cmd", REGIONS], file);
    let [ours, peer] = beside(Format::Rocpd, dir, shell)?;
    let ratio = ours.seconds / peer.seconds;
    println!("rocpd: {ours}; sqlite3: {peer}; ratio {ratio:.2} (target: at most 0.35)");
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

/// Deletes a run, unless it was asked to be kept.
fn discard(run: Run, dir: &Path) -> Result<()> {
    if std::env::var_os("BENCH_DIR").is_none() {
        std::fs::remove_dir_all(run.dir(dir))?;
    }
    Ok(())
}

fn from_cache(run: Run, dir: &Path) -> Result<Cost> {
    let [cost] = alternating([(verifying(run, dir)?, i32::from(run.lossy))], 1)?;
    discard(run, dir).map(|()| cost)
}

fn memory(dir: &Path) -> Result<()> {
    use Format::*;
    for format in [Json, Csv, Rocpd, Perfetto, Nsys, NsysMpi, Chrome] {
        let run = |lossy| Run { format, ranks: 1, events: 10 * MILLION, lossy };
        let [whole, lossy] = [from_cache(run(false), dir)?, from_cache(run(true), dir)?];
        println!("{format:?}, 10 million: {whole}; a third lost: {lossy} (target: 300 MB)");
    }
    let merged = Run { format: MergedChrome, ranks: 1000, events: 10_000, lossy: false };
    println!("One file of 1,000 ranks, 10 million: {} (target: 300 MB)", from_cache(merged, dir)?);
    Ok(())
}

/// Takes a run's files out of the page cache.
fn evict(run: Run, dir: &Path) -> Result<()> {
    let trace = run.trace(dir, 0);
    for file in [trace.with_file_name("ledger.jsonl"), trace] {
        let file = std::fs::File::open(file)?;
        file.sync_all()?;
        fadvise(file, 0, None, Advice::DontNeed)?;
    }
    Ok(())
}

/// The larger run does not stay in the page cache, so both are read from disk. It lasts through a
/// machine's quick and slow spells, so the smaller is run ten times for it, and both are averaged.
/// Chrome JSON is on a fitted clock.
fn huge(dir: &Path) -> Result<()> {
    for (format, lossy) in [(Format::Csv, false), (Format::Chrome, true)] {
        let [small, large] =
            [10, 100].map(|m| Run { format, ranks: 1, events: m * MILLION, lossy });
        let (mut ten, mut hundred) = (verifying(small, dir)?, verifying(large, dir)?);
        let mut costs = [const { Vec::new() }; 3];
        for _ in 0..3 {
            for _ in 0..10 {
                evict(small, dir)?;
                costs[0].push(once(&mut ten, lossy.into(), None)?);
            }
            costs[1].push(once(&mut ten, lossy.into(), None)?);
            evict(large, dir)?;
            costs[2].push(once(&mut hundred, lossy.into(), None)?);
        }
        let [ten, cached, hundred] = costs.map(mean);
        println!(
            "{format:?}{}, 10 million: {ten}; 100 million: {hundred}; ratio {:.1} \
             (target: at most 12, and 1,000 MB); 10 million from the cache: {cached}",
            if lossy { " with a third lost" } else { "" },
            hundred.seconds / ten.seconds
        );
        discard(small, dir).and(discard(large, dir))?;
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
