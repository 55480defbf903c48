//! The file formats, and what each can carry.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr, VariantArray};

/// A format that this release recognises.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Display,
    IntoStaticStr,
    VariantArray,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(try_from = "String", into = "&str")]
pub enum Format {
    /// rocprofv3's JSON.
    Rocprofv3Json,
    /// The SQLite database of rocprofv3 and rocprof-sys.
    Rocpd,
    /// rocprofv3's CSV files.
    Csv,
    /// Chrome's trace event JSON.
    Chrome,
    /// An OTF2 archive.
    Otf2,
    /// Perfetto's protocol buffers.
    Perfetto,
    /// A timemory profile in JSON.
    TimemoryJson,
    /// A timemory profile as a table.
    TimemoryText,
    /// The SQLite export of Nsight Systems.
    Nsys,
    /// perf's samples in JSON.
    PerfJson,
    /// Calls by rank and name, as a converter writes them for a profiler without events.
    Counts,
    /// perf's own file, which must be converted first.
    PerfData,
    /// Nsight Systems' own report, which must be exported first.
    NsysRep,
    /// uftrace's own directory, which must be dumped first.
    UftraceData,
}

/// The words that profilers' own options have for formats. Some stand for two.
const ALIASES: &[(&str, Format)] = &[
    ("json", Format::Rocprofv3Json),
    ("db", Format::Rocpd),
    ("rocprofv3-csv", Format::Csv),
    ("chrome-json", Format::Chrome),
    ("pftrace", Format::Perfetto),
    ("proto", Format::Perfetto),
    ("timemory", Format::TimemoryJson),
    ("timemory", Format::TimemoryText),
    ("nsys-sqlite", Format::Nsys),
    ("sqlite", Format::Nsys),
    ("nsys", Format::NsysRep),
    ("perf", Format::PerfJson),
    ("perf", Format::PerfData),
];

impl Format {
    /// Its word in reports, options and profiler files.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The names of all formats, as a list for people.
    pub fn names() -> String {
        Self::VARIANTS.iter().map(|format| format.name()).collect::<Vec<_>>().join(", ")
    }

    /// The formats that a word stands for.
    pub fn all_called(word: &str) -> Result<Vec<Self>, String> {
        let names = Self::VARIANTS.iter().map(|&format| (format.name(), format));
        let called = names.chain(ALIASES.iter().copied());
        let called = called.filter(|(name, _)| name.eq_ignore_ascii_case(word));
        let formats: Vec<Self> = called.map(|(_, format)| format).collect();
        if formats.is_empty() {
            return Err(format!("unknown format {word:?}: the formats are {}", Self::names()));
        }
        Ok(formats)
    }

    /// For a format that is not read: the one that it must be converted to, and how.
    pub fn conversion(self) -> Option<(Self, &'static str)> {
        match self {
            Self::PerfData => {
                Some((Self::PerfJson, "perf data convert -i FILE --to-json FILE.json"))
            }
            Self::NsysRep => Some((Self::Nsys, "nsys export --type sqlite FILE")),
            Self::UftraceData => {
                Some((Self::Chrome, "uftrace dump -d DIR --chrome > DIR/trace.json"))
            }
            _ => None,
        }
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        Self::all_called(word).map(|formats| formats[0])
    }
}

impl TryFrom<String> for Format {
    type Error = String;

    fn try_from(word: String) -> Result<Self, String> {
        word.parse()
    }
}

/// What a format can carry. Each reader declares its own, so that no check has to know a format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Capabilities {
    /// Single events with their times and threads. Without them it has counts only.
    pub events: bool,
    /// The arguments of calls.
    pub arguments: bool,
    /// One file may rightly hold several ranks, wherever it lies.
    pub many_ranks: bool,
    /// The rank that it gives a process can be relied on, whatever the file's name.
    pub states_ranks: bool,
    /// The times of different hosts in one file can be compared.
    pub global_clock: bool,
    /// Each layer has a file of its own, so one may have been kept and another not.
    pub file_per_layer: bool,
    /// Processes that write one file at once leave a well-formed mix of their events.
    pub interleaves: bool,
}

impl Capabilities {
    /// Counts of one process, and nothing else.
    pub const NONE: Self = Self {
        events: false,
        arguments: false,
        many_ranks: false,
        states_ranks: false,
        global_clock: false,
        file_per_layer: false,
        interleaves: false,
    };
}
