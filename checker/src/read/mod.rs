//! Readers: each turns one file format into the [model](tracewitness_trace), and none knows a check.
//!
//! Traces come from buggy tools. A reader keeps what it can and notes the rest as damage; it fails
//! only when the fault is not the file's.

mod chrome;
pub(crate) mod counts;
mod csv;
mod csv_rows;
mod csv_tables;
mod device;
pub(crate) mod input;
mod json;
mod nsys;
mod number;
mod otf2;
mod perf;
pub(crate) mod perfetto;
mod rocpd;
mod rocprofv3_json;
mod shape;
pub(crate) mod sniff;
pub(crate) mod sqlite;
mod stack;
pub(crate) mod timemory;
mod unread;

use std::path::{Path, PathBuf};

use indicatif::ProgressBar;
use serde::{Deserialize, Serialize};
use tracewitness_trace::{Capabilities, Format, Position, Trace};

pub(crate) use self::csv::shared_prefix as csv_prefix;
pub(crate) use self::nsys::identity as nsys_identity;
pub(crate) use self::number::argument_value;
pub(crate) use self::unread::{COUNTERS, STATISTICS};
use crate::error::Error;

/// What a format can carry, as its reader declares.
pub(crate) fn capabilities(format: Format) -> Capabilities {
    match format {
        Format::Rocprofv3Json => rocprofv3_json::CAPABILITIES,
        Format::Chrome => chrome::CAPABILITIES,
        Format::Csv => csv::CAPABILITIES,
        Format::TimemoryJson | Format::TimemoryText => timemory::CAPABILITIES,
        Format::Counts => counts::CAPABILITIES,
        Format::Perfetto => perfetto::CAPABILITIES,
        Format::Rocpd => rocpd::CAPABILITIES,
        Format::Nsys => nsys::CAPABILITIES,
        Format::Otf2 => otf2::CAPABILITIES,
        Format::PerfJson => perf::CAPABILITIES,
        Format::PerfData | Format::NsysRep | Format::UftraceData => Capabilities::NONE,
    }
}

/// One trace file, the CSV files that one process wrote, or the exports of its sessions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Source {
    pub(crate) format: Format,
    pub(crate) files: Vec<PathBuf>,
    /// Those of its files whose content was not recognised as the format's.
    pub(crate) doubtful: Vec<PathBuf>,
    /// Tables that describe its events and are none: statistics, counters, and the list of processors.
    pub(crate) companions: Vec<PathBuf>,
}

impl Source {
    pub(crate) fn path(&self) -> &Path {
        &self.files[0]
    }

    /// Only its name says that it is a trace, so it is a damaged one or none at all.
    pub(crate) fn by_name_only(&self) -> bool {
        self.doubtful.len() == self.files.len()
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.files.iter().filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum()
    }

    /// The result has at least one process.
    pub(crate) fn read(&self, progress: &ProgressBar) -> Result<Trace, Error> {
        let mut trace = Trace::default();
        trace.capabilities = capabilities(self.format);
        for path in &self.files {
            let known = trace.damage.len();
            self.read_file(path, &mut trace, progress)?;
            if self.files.len() > 1 {
                place_damage(&mut trace, known, path);
            }
        }
        for path in &self.companions {
            let known = trace.damage.len();
            self.read_companion(path, &mut trace)?;
            place_damage(&mut trace, known, path);
        }
        if self.format == Format::Csv {
            csv::adopt_device_rows(&mut trace);
        }
        trace.finish();
        Ok(trace)
    }

    /// Whether it has the events that a table of statistics sums up.
    pub(crate) fn has_events_of(&self, statistics: &Path) -> bool {
        let name = sniff::plain_name(statistics);
        csv_tables::domain_of_statistics(&name).is_none_or(|domain| self.has_domain(domain))
    }

    fn has_domain(&self, domain: &str) -> bool {
        let ending = format!("{domain}_trace.csv");
        self.files.iter().any(|file| sniff::plain_name(file).ends_with(&ending))
    }

    fn read_companion(&self, path: &Path, trace: &mut Trace) -> Result<(), Error> {
        let (text, name) = (input::text(path, &ProgressBar::hidden())?, sniff::plain_name(path));
        if name.ends_with("_stats.csv") {
            csv_tables::read_statistics(text, &name, |domain| self.has_domain(domain), trace);
        } else if name.ends_with("counter_collection.csv") {
            csv_tables::read_counters(text, trace);
        } else {
            csv_tables::read_gpus(text, trace);
        }
        Ok(())
    }

    fn read_file(
        &self,
        path: &Path,
        trace: &mut Trace,
        progress: &ProgressBar,
    ) -> Result<(), Error> {
        if self.doubtful.iter().any(|file| file == path)
            && let Some(kind) = sniff::is_not(path, self.format)?
        {
            trace.damaged(kind, Position::Whole);
            return Ok(());
        }
        let text = || input::text(path, progress);
        match self.format {
            Format::Rocprofv3Json => rocprofv3_json::read(text()?, trace),
            Format::Chrome => chrome::read(text()?, trace),
            Format::Csv => csv::read(text()?, trace),
            Format::TimemoryJson => timemory::read_json(text()?, trace),
            Format::TimemoryText => timemory::read_text(text()?, trace),
            Format::Counts => counts::read(text()?, trace).map_err(|why| Error::file(path, why))?,
            Format::Perfetto => perfetto::read(input::bytes(path, progress)?, trace),
            Format::Rocpd => sqlite::read(path, trace, progress, rocpd::read)?,
            Format::Nsys => sqlite::read(path, trace, progress, nsys::read)?,
            Format::Otf2 => otf2::read(path, trace)?,
            Format::PerfJson => perf::read(text()?, trace),
            Format::PerfData | Format::NsysRep | Format::UftraceData => {
                return Err(Error::unconverted(path, self.format));
            }
        }
        Ok(())
    }
}

/// Says in which of several files the damage after the first `known` lies.
fn place_damage(trace: &mut Trace, known: usize, path: &Path) {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    for damage in &mut trace.damage[known..] {
        damage.at = damage.at.clone().within(name.clone());
    }
}
