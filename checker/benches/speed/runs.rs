//! Large runs, made by putting generated ranges into the files of a real rocprofv3 capture.

use std::fs::{self, File};
use std::io::{BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use rusqlite::{Connection, params};
use serde_json::{Value, json};

use crate::Result;

const CAPTURE: &str = "rocprofv3-ring";
const START: u64 = 3_446_800_000_000;
const THREADS: u64 = 4;
/// Each thread repeats these; the last one is open around the others.
const NAMES: [&str; 5] = ["MPI_Send", "MPI_Recv", "MPI_Allreduce", "MPI_Barrier", "iteration"];
/// Nanoseconds from one range's start to the next one's, in a thread.
const STEP: u64 = 2000;

#[derive(Clone, Copy, Debug)]
pub enum Format {
    Json,
    Csv,
    Rocpd,
}

#[derive(Clone, Copy)]
pub struct Run {
    pub format: Format,
    pub ranks: u32,
    /// For each rank.
    pub events: u64,
    /// The trace lacks a third of them, picked at random.
    pub lossy: bool,
}

struct Range {
    id: u64,
    name: &'static str,
    tid: u64,
    start: u64,
    end: u64,
    lost: bool,
}

fn pid(rank: u32) -> u64 {
    100_000 + THREADS * u64::from(rank)
}

impl Run {
    fn dir(self, parent: &Path) -> PathBuf {
        let Self { format, ranks, events, lossy } = self;
        parent.join(format!("{format:?}-{ranks}x{events}{}", if lossy { "-lossy" } else { "" }))
    }

    fn file_name(self) -> &'static str {
        match self.format {
            Format::Json => "out_results.json",
            Format::Csv => "out_marker_api_trace.csv",
            Format::Rocpd => "out_results.db",
        }
    }

    pub fn trace(self, parent: &Path, rank: u32) -> PathBuf {
        self.dir(parent).join(format!("rank.{rank}")).join(self.file_name())
    }

    pub fn lost(self) -> u64 {
        self.ranges(0).filter(|range| range.lost).count() as u64 * u64::from(self.ranks)
    }

    fn end(self) -> u64 {
        START + self.events * STEP
    }

    fn ranges(self, rank: u32) -> impl Iterator<Item = Range> {
        let mut random = fastrand::Rng::with_seed(1);
        (0..self.events).map(move |index| {
            let (step, inner) = (index / THREADS, NAMES.len() as u64 - 1);
            let (place, now) = (step % (inner + 1), START + step * STEP);
            let start =
                if place == inner { now - inner * STEP } else { now + random.u64(200..500) };
            Range {
                id: index + 1,
                name: NAMES[place as usize],
                tid: pid(rank) + index % THREADS,
                start,
                end: now + random.u64(600..1500),
                lost: self.lossy && random.u8(..3) == 0,
            }
        })
    }

    fn recorded(self, rank: u32) -> impl Iterator<Item = Range> {
        self.ranges(rank).filter(|range| !range.lost)
    }

    /// Writes the run unless it is there, and gives its directory.
    pub fn written(self, parent: &Path) -> Result<PathBuf> {
        if self.dir(parent).exists() {
            return Ok(self.dir(parent));
        }
        let archive = format!("{}/tests/fixtures/{CAPTURE}.tar.xz", env!("CARGO_MANIFEST_DIR"));
        let mut bytes = Vec::new();
        lzma_rs::xz_decompress(&mut BufReader::new(File::open(archive)?), &mut bytes)?;
        tar::Archive::new(&bytes[..]).unpack(parent)?;
        let real = parent.join(CAPTURE).join("rank.0").join(self.file_name());
        for rank in 0..self.ranks {
            let trace = self.trace(parent, rank);
            fs::create_dir_all(trace.with_file_name(""))?;
            self.ledger(rank, &trace.with_file_name("ledger.jsonl"))?;
            match self.format {
                Format::Json => self.json(rank, &real, &trace)?,
                Format::Csv => self.csv(rank, &real, &trace)?,
                Format::Rocpd => self.rocpd(rank, &real, &trace)?,
            }
        }
        // Writing back must not go on behind the measurements.
        assert!(std::process::Command::new("sync").status()?.success());
        Ok(self.dir(parent))
    }

    fn ledger(self, rank: u32, path: &Path) -> Result<()> {
        let mut out = BufWriter::new(File::create(path)?);
        let (pid, size) = (pid(rank), self.ranks);
        writeln!(
            out,
            r#"{{"ledger":1,"workload":"bench","run":"1","rank":{rank},"size":{size},"host":"node01","pid":{pid},"clock":"boottime"}}"#
        )?;
        for Range { name, tid, start, end, .. } in self.ranges(rank) {
            let (t0, t1, min) = (start - 80, end + 80, end - start - 60);
            writeln!(
                out,
                r#"{{"layer":"marker","name":"{name}","tid":{tid},"t0":{t0},"t1":{t1},"min":{min}}}"#
            )?;
        }
        writeln!(out, r#"{{"end":"ok","t":{}}}"#, self.end())?;
        Ok(out.flush()?)
    }

    fn json(self, rank: u32, real: &Path, path: &Path) -> Result<()> {
        let mut root: Value = serde_json::from_slice(&fs::read(real)?)?;
        let tool = &mut root["rocprofiler-sdk-tool"][0];
        tool["metadata"]["pid"] = pid(rank).into();
        tool["metadata"]["fini_time"] = self.end().into();
        tool["strings"]["marker_api"] = json!(["@"]);
        tool["buffer_records"]["marker_api"] = json!(["@"]);
        // `Value` sorts keys, and rocprofv3 writes its tables before its records.
        let tool = tool.as_object_mut().ok_or("the capture has changed")?;
        let records = tool.remove("buffer_records").unwrap_or_default();
        let (root, end) = (root.to_string(), "}]}");
        let text =
            format!(r#"{},"buffer_records":{records}{end}"#, &root[..root.len() - end.len()]);
        let [head, middle, tail] = text.split(r#""@""#).collect::<Vec<_>>()[..] else {
            return Err("the capture has changed".into());
        };

        let mut out = BufWriter::new(File::create(path)?);
        let commas = || std::iter::once("").chain(std::iter::repeat(","));
        write!(out, "{head}")?;
        for (Range { id, name, .. }, comma) in self.recorded(rank).zip(commas()) {
            write!(out, r#"{comma}{{"key":{id},"value":"{name}"}}"#)?;
        }
        write!(out, "{middle}")?;
        for (Range { id, tid, start, end, .. }, comma) in self.recorded(rank).zip(commas()) {
            write!(
                out,
                r#"{comma}{{"size":64,"kind":32,"operation":1,"correlation_id":{{"internal":{id},"external":0,"ancestor":0}},"start_timestamp":{start},"end_timestamp":{end},"thread_id":{tid}}}"#
            )?;
        }
        write!(out, "{tail}")?;
        Ok(out.flush()?)
    }

    fn csv(self, rank: u32, real: &Path, path: &Path) -> Result<()> {
        let mut out = BufWriter::new(File::create(path)?);
        writeln!(out, "{}", fs::read_to_string(real)?.lines().next().unwrap_or_default())?;
        let pid = pid(rank);
        for Range { id, name, tid, start, end, .. } in self.recorded(rank) {
            writeln!(out, r#""MARKER_CORE_RANGE_API","{name}",{pid},{tid},{id},{start},{end}"#)?;
        }
        Ok(out.flush()?)
    }

    fn rocpd(self, rank: u32, real: &Path, path: &Path) -> Result<()> {
        fs::copy(real, path)?;
        let database = Connection::open(path)?;
        let number = |sql: &str| database.query_row(sql, [], |row| row.get::<_, i64>(0));
        let name = number("SELECT name_id FROM rocpd_region")?;
        let category = number("SELECT category_id FROM rocpd_event")?;
        let node = number("SELECT id FROM rocpd_info_node")?;
        let uuid = "SELECT value FROM rocpd_metadata WHERE tag = 'uuid'";
        let suffix: String = database.query_row(uuid, [], |row| row.get(0))?;
        let (pid, end) = (pid(rank), self.end());
        database.execute_batch(&format!(
            "PRAGMA foreign_keys = OFF; PRAGMA synchronous = OFF; BEGIN;
             DELETE FROM rocpd_region{suffix}; DELETE FROM rocpd_sample{suffix};
             DELETE FROM rocpd_event{suffix}; DELETE FROM rocpd_info_thread{suffix};
             UPDATE rocpd_info_process{suffix} SET id = {pid}, pid = {pid}, fini = {end};"
        ))?;
        for tid in pid..pid + THREADS {
            database.execute_batch(&format!(
                "INSERT INTO rocpd_info_thread{suffix} (id, nid, pid, tid)
                 VALUES ({tid}, {node}, {pid}, {tid})"
            ))?;
        }
        let mut event = database.prepare(&format!(
            "INSERT INTO rocpd_event{suffix}
             (id, category_id, stack_id, parent_stack_id, correlation_id, extdata)
             VALUES (?1, {category}, ?1, 0, 0, json_object('message', ?2))"
        ))?;
        let mut region = database.prepare(&format!(
            "INSERT INTO rocpd_region{suffix} (nid, pid, name_id, event_id, tid, start, end)
             VALUES ({node}, {pid}, {name}, ?, ?, ?, ?)"
        ))?;
        for range in self.recorded(rank) {
            event.execute(params![range.id as i64, range.name])?;
            region.execute([range.id, range.tid, range.start, range.end].map(|n| n as i64))?;
        }
        Ok(database.execute_batch("COMMIT")?)
    }
}
