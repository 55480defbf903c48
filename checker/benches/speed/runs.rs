//! Large runs, made by putting generated ranges into the files of real captures.

use std::fs::{self, File};
use std::io::{BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::Result;

pub const START: u64 = 3_446_800_000_000;
pub const THREADS: u64 = 4;
/// Each thread repeats these; the last one is open around the others.
pub const NAMES: [&str; 5] = ["MPI_Send", "MPI_Recv", "MPI_Allreduce", "MPI_Barrier", "iteration"];
/// Nanoseconds from one range's start to the next one's, in a thread.
const STEP: u64 = 2000;

#[derive(Clone, Copy, Debug)]
pub enum Format {
    Json,
    Csv,
    Rocpd,
    Perfetto,
    Nsys,
    /// MPI calls with their arguments, as `witness` records them.
    NsysMpi,
    Chrome,
    /// One file for all ranks.
    MergedChrome,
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

pub struct Range {
    pub id: u64,
    pub name: &'static str,
    pub tid: u64,
    pub start: u64,
    pub end: u64,
    lost: bool,
}

impl Range {
    /// The size of its message, which differs from one iteration to the next.
    pub fn bytes(&self) -> u64 {
        8 + (self.id - 1) / (THREADS * NAMES.len() as u64) % 1000 * 8
    }
}

pub fn pid(rank: u32) -> u64 {
    100_000 + THREADS * u64::from(rank)
}

impl Run {
    pub fn dir(self, parent: &Path) -> PathBuf {
        let Self { format, ranks, events, lossy } = self;
        parent.join(format!("{format:?}-{ranks}x{events}{}", if lossy { "-lossy" } else { "" }))
    }

    fn file_name(self) -> &'static str {
        match self.format {
            Format::Json => "out_results.json",
            Format::Csv => "out_marker_api_trace.csv",
            Format::Rocpd => "out_results.db",
            Format::Perfetto => "out_results.pftrace",
            Format::Nsys | Format::NsysMpi => "out.sqlite",
            Format::Chrome | Format::MergedChrome => "trace.json",
        }
    }

    pub fn trace(self, parent: &Path, rank: u32) -> PathBuf {
        self.dir(parent).join(format!("rank.{rank}")).join(self.file_name())
    }

    pub fn lost(self) -> u64 {
        self.ranges(0).filter(|range| range.lost).count() as u64 * u64::from(self.ranks)
    }

    /// Whether a name is that of an MPI call, and not just of a range.
    pub fn is_call(self, name: &str) -> bool {
        matches!(self.format, Format::NsysMpi) && name.starts_with("MPI_")
    }

    pub fn end(self) -> u64 {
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

    pub fn recorded(self, rank: u32) -> impl Iterator<Item = Range> {
        self.ranges(rank).filter(|range| !range.lost)
    }

    /// Writes the run unless it is there, and gives its directory.
    pub fn written(self, parent: &Path) -> Result<PathBuf> {
        if self.dir(parent).exists() {
            return Ok(self.dir(parent));
        }
        let capture = if matches!(self.format, Format::Nsys | Format::NsysMpi) {
            "nsys-ring"
        } else {
            "rocprofv3-ring"
        };
        let archive = format!("{}/tests/fixtures/{capture}.tar.xz", env!("CARGO_MANIFEST_DIR"));
        let mut bytes = Vec::new();
        lzma_rs::xz_decompress(&mut BufReader::new(File::open(archive)?), &mut bytes)?;
        tar::Archive::new(&bytes[..]).unpack(parent)?;
        let real = parent.join(capture).join("rank.0").join(self.file_name());
        for rank in 0..self.ranks {
            let trace = self.trace(parent, rank);
            fs::create_dir_all(trace.with_file_name(""))?;
            self.ledger(rank, &trace.with_file_name("ledger.jsonl"))?;
            match self.format {
                Format::Json => self.json(rank, &real, &trace)?,
                Format::Csv => self.csv(rank, &real, &trace)?,
                Format::Rocpd => self.rocpd(rank, &real, &trace)?,
                Format::Perfetto => self.perfetto(rank, &trace)?,
                Format::Nsys | Format::NsysMpi => self.nsys(rank, &real, &trace)?,
                Format::Chrome => self.chrome(rank..=rank, &trace)?,
                Format::MergedChrome => {}
            }
        }
        if matches!(self.format, Format::MergedChrome) {
            self.chrome(0..self.ranks, &self.dir(parent).join(self.file_name()))?;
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
        for range @ Range { name, tid, start, end, .. } in self.ranges(rank) {
            let (t0, t1, bytes) = (start - 80, end + 80, range.bytes());
            let (layer, more) = match name {
                _ if !self.is_call(name) => ("marker", format!(r#""min":{}"#, end - start - 60)),
                "MPI_Barrier" => ("mpi", r#""comm":"world""#.into()),
                "MPI_Allreduce" => ("mpi", format!(r#""comm":"world","bytes":{bytes}"#)),
                _ => ("mpi", format!(r#""comm":"world","peer":{rank},"tag":0,"bytes":{bytes}"#)),
            };
            writeln!(
                out,
                r#"{{"layer":"{layer}","name":"{name}","tid":{tid},"t0":{t0},"t1":{t1},{more}}}"#
            )?;
        }
        writeln!(out, r#"{{"end":"ok","t":{}}}"#, self.end())?;
        Ok(out.flush()?)
    }
}
