//! A whole machine's run: 100,000 ranks of 100 MPI calls, as one `verify` and as shards.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde::Deserialize;

use crate::measure::{Cost, command, once};
use crate::{CHECKER, Result};

const RANKS: u64 = 100_000;
/// The hosts are alike, so they all use the same pids.
const RANKS_PER_HOST: u64 = 64;
const SHARDS: u32 = 8;
const START: u64 = 3_446_800_000_000;
const CALLS: u64 = 100;
const NAMES: [&str; 10] = [
    "MPI_Send",
    "MPI_Recv",
    "MPI_Allreduce",
    "MPI_Barrier",
    "MPI_Bcast",
    "MPI_Isend",
    "MPI_Irecv",
    "MPI_Wait",
    "MPI_Reduce",
    "MPI_Gather",
];
/// The calls that a lossy trace lacks. Each has another name, and so its own finding.
const LOST: [u64; 3] = [7, 40, 73];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Traces {
    Sound,
    Lossy,
    Absent,
}

#[derive(Deserialize)]
struct Report {
    compared: u64,
    findings: Vec<serde::de::IgnoredAny>,
}

pub fn measure(parent: &Path) -> Result<()> {
    let (run, parts) = (parent.join("machine"), parent.join("machine-parts"));
    for traces in [Traces::Sound, Traces::Lossy, Traces::Absent] {
        (0..RANKS).try_for_each(|rank| write_rank(&run, rank, traces))?;
        assert!(Command::new("sync").status()?.success());
        let code = i32::from(traces != Traces::Sound);
        let [of_whole, of_parts] = ["whole.json", "merged.json"].map(|name| parent.join(name));
        let whole =
            once(&mut command(CHECKER, &["verify", "--json"], &run), code, Some(&of_whole))?;
        let shard = |number| {
            let options = ["verify", "--shard", &format!("{number}/{SHARDS}")];
            let mut shard = command(CHECKER, &options, &run);
            once(shard.arg("--part").arg(parts.join("%rank%.part")), 0, None)
        };
        let shards: Cost = (1..=SHARDS).map(shard).sum::<Result<_>>()?;
        let merge =
            once(&mut command(CHECKER, &["merge", "--json"], &parts), code, Some(&of_parts))?;
        assert!(Command::new("cmp").args([&of_whole, &of_parts]).status()?.success());
        check(&of_whole, traces)?;
        let bytes = fs::read_dir(&parts)?.map(|part| Ok(part?.metadata()?.len()));
        let megabytes = bytes.sum::<Result<u64>>()? / 1_000_000;
        println!(
            "100,000 ranks, {traces:?}: verify: {whole}; {SHARDS} shards in turn: {shards}, with \
             {megabytes} MB of parts; merge: {merge} (target: 60 s and 1,000 MB)"
        );
        [of_whole, of_parts].iter().try_for_each(fs::remove_file)?;
    }
    Ok([run, parts].iter().try_for_each(fs::remove_dir_all)?)
}

fn check(report: &Path, traces: Traces) -> Result<()> {
    let report: Report = serde_json::from_reader(std::io::BufReader::new(fs::File::open(report)?))?;
    let (compared, findings) = match traces {
        Traces::Sound => (CALLS, 0),
        Traces::Lossy => (CALLS - LOST.len() as u64, LOST.len() as u64),
        Traces::Absent => (0, 1),
    };
    assert_eq!(
        (report.compared, report.findings.len() as u64),
        (RANKS * compared, RANKS * findings)
    );
    Ok(())
}

/// A ring's ledger, and its trace in Chrome's JSON.
fn write_rank(run: &Path, rank: u64, traces: Traces) -> Result<()> {
    let dir = run.join(format!("rank.{rank}"));
    if traces == Traces::Absent {
        return Ok(fs::remove_file(dir.join("trace.json"))?);
    }
    let (host, pid) = (rank / RANKS_PER_HOST, 4000 + rank % RANKS_PER_HOST);
    let mut ledger = format!(
        r#"{{"ledger":1,"workload":"bench","run":"1","rank":{rank},"size":{RANKS},"host":"node{host}","pid":{pid},"clock":"boottime"}}"#
    );
    let mut events = Vec::new();
    for (call, name) in (0..CALLS).zip(NAMES.iter().cycle()) {
        let message = |peer: u64, tag| {
            format!(r#","comm":"world","peer":{},"tag":{tag},"bytes":8"#, peer % RANKS)
        };
        let arguments = match *name {
            "MPI_Send" => message(rank + 1, 1),
            "MPI_Isend" => message(rank + 1, 2),
            "MPI_Recv" => message(rank + RANKS - 1, 1),
            "MPI_Irecv" => message(rank + RANKS - 1, 2),
            "MPI_Wait" => String::new(),
            _ => r#","comm":"world","bytes":8"#.to_owned(),
        };
        let t0 = START + 1000 * call + call * call % 97;
        let (t1, ts) = (t0 + 500, (t0 + 11) as f64 / 1e3);
        write!(
            ledger,
            "\n{{\"layer\":\"mpi\",\"name\":\"{name}\",\"tid\":{pid},\"t0\":{t0},\"t1\":{t1}{arguments}}}"
        )?;
        if traces == Traces::Sound || !LOST.contains(&call) {
            events.push(format!(
                r#"{{"ph":"X","name":"{name}","pid":{pid},"tid":{pid},"ts":{ts:.3},"dur":0.39}}"#
            ));
        }
    }
    if traces == Traces::Sound {
        writeln!(ledger, "\n{{\"end\":\"ok\",\"t\":{}}}", START + 1000 * CALLS)?;
        fs::create_dir_all(&dir)?;
        fs::write(dir.join("ledger.jsonl"), ledger)?;
    }
    Ok(fs::write(dir.join("trace.json"), format!(r#"{{"traceEvents":[{}]}}"#, events.join(",\n")))?)
}
