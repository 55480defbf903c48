//! The first line of a ledger: which process wrote it, and who was watching.

use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Deserializer, Serialize};

use crate::{Layer, VERSION, system};

/// Identifies a process and its run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Header {
    ledger: u64,
    /// The workload's name.
    pub workload: String,
    /// The same for all processes of one run; may be empty.
    pub run: String,
    /// The process's rank in the world.
    pub rank: u32,
    /// The number of ranks in the run.
    pub size: u32,
    /// The host's name.
    pub host: String,
    /// The process id.
    pub pid: u64,
    /// The clock of every time in the ledger; `boottime` is `CLOCK_BOOTTIME`.
    pub clock: String,
    /// Equal for processes whose clocks agree: the boot id and the time namespace's offset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clock_id: Option<String>,
    /// The least and the most that the ledger's clock can be ahead of `CLOCK_MONOTONIC`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub monotonic_offset: Option<[i64; 2]>,
    /// When the ledger was opened, in milliseconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started_ms: Option<u64>,
    /// The command line.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub argv: Vec<String>,
    /// It calls shared libraries directly, where tools that hook the PLT see nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub no_plt: bool,
    /// The file of the MPI library that the process had loaded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mpi_library: Option<String>,
    /// The back end, for a workload that has several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub backend: Option<String>,
    /// What that back end runs on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub device: Option<String>,
    /// The profiler that the process found itself running under.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attached: Option<Attached>,
    /// Where the profiler stood, if that was in doubt. The default is [`Relation::Inside`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub relation: Option<Relation>,
    /// It was written by intercepting a program's MPI calls, without knowledge of its source.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub interposed: bool,
}

/// Where a profiler hooks a call, seen from the ledger's two readings of the clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Relation {
    /// Between them, so its event lies inside the bracket.
    Inside,
    /// Before the first and after the second, so its event contains the bracket.
    Outside,
}

/// What a process could tell about its profiler.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Attached {
    /// The name of the profiler's data file.
    pub profiler: String,
    /// Its version, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The layers that it was asked to trace, if that is known.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "known_layers")]
    pub layers: Option<Vec<Layer>>,
    /// The formats that it was asked to write.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub formats: Vec<String>,
    /// The directory that it writes to, relative to the ledger's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
}

/// Passes over the layers of later releases.
fn known_layers<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Vec<Layer>>, D::Error> {
    let words = Option::<Vec<String>>::deserialize(input)?;
    Ok(words.map(|words| words.iter().filter_map(|word| word.parse().ok()).collect()))
}

impl Header {
    /// Describes the calling process. `run` starts empty and `attached` unset.
    pub fn new(workload: &str, rank: u32, size: u32) -> Self {
        let since_1970 = SystemTime::now().duration_since(UNIX_EPOCH).ok();
        Self {
            ledger: VERSION,
            workload: workload.to_owned(),
            run: String::new(),
            rank,
            size,
            host: system::host_name(),
            pid: std::process::id().into(),
            clock: "boottime".to_owned(),
            clock_id: system::clock_id(),
            monotonic_offset: Some(system::monotonic_offset()),
            started_ms: since_1970.and_then(|time| time.as_millis().try_into().ok()),
            argv: std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect(),
            no_plt: false,
            mpi_library: None,
            backend: None,
            device: None,
            attached: None,
            relation: None,
            interposed: false,
        }
    }
}
