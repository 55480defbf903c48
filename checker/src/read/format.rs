//! The formats that this build recognises.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize, Serializer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "String")]
pub(crate) enum Format {
    Rocprofv3Json,
    Rocpd,
    Csv,
    Chrome,
    Otf2,
    Perfetto,
    TimemoryJson,
    TimemoryText,
    Nsys,
    PerfJson,
    /// perf's own file, which must be converted first.
    PerfData,
    /// Nsight Systems' own report, which must be exported first.
    NsysRep,
    /// uftrace's own directory, which must be dumped first.
    UftraceData,
}

/// Each format's name, then other words that `--ignore` takes for it.
const WORDS: [(Format, &[&str]); 13] = [
    (Format::Rocprofv3Json, &["rocprofv3-json", "json"]),
    (Format::Rocpd, &["rocpd", "db"]),
    (Format::Csv, &["csv", "rocprofv3-csv"]),
    (Format::Chrome, &["chrome", "chrome-json"]),
    (Format::Otf2, &["otf2"]),
    (Format::Perfetto, &["perfetto", "pftrace", "proto"]),
    (Format::TimemoryJson, &["timemory-json", "timemory"]),
    (Format::TimemoryText, &["timemory-text", "timemory"]),
    (Format::Nsys, &["nsys", "nsys-sqlite", "sqlite"]),
    (Format::PerfJson, &["perf-json", "perf"]),
    (Format::PerfData, &["perf-data", "perf"]),
    (Format::NsysRep, &["nsys-rep", "nsys"]),
    (Format::UftraceData, &["uftrace-data"]),
];

impl Format {
    pub(crate) fn name(self) -> &'static str {
        WORDS[self as usize].1[0]
    }

    /// The formats that a word stands for.
    pub(crate) fn all_called(word: &str) -> Result<Vec<Self>, String> {
        let word = word.to_lowercase();
        let called = WORDS.iter().filter(|(_, words)| words.contains(&word.as_str()));
        let formats: Vec<Self> = called.map(|&(format, _)| format).collect();
        if formats.is_empty() {
            let names = WORDS.map(|(format, _)| format.name()).join(", ");
            return Err(format!("unknown format {word:?}: the formats are {names}"));
        }
        Ok(formats)
    }

    /// The format that this one must be converted to.
    pub(crate) fn converted(self) -> Option<Self> {
        match self {
            Self::PerfData => Some(Self::PerfJson),
            Self::NsysRep => Some(Self::Nsys),
            Self::UftraceData => Some(Self::Chrome),
            _ => None,
        }
    }

    pub(super) fn conversion(self) -> &'static str {
        match self {
            Self::PerfData => {
                "convert it first with `perf data convert -i FILE --to-json FILE.json`"
            }
            Self::NsysRep => "export it first with `nsys export --type sqlite FILE`",
            _ => "convert it first with `uftrace dump -d DIR --chrome > DIR/trace.json`",
        }
    }

    /// Whether one file may rightly hold several ranks, wherever it lies.
    pub(crate) fn holds_many_ranks(self) -> bool {
        !matches!(self, Self::Csv | Self::Rocprofv3Json | Self::Chrome)
    }

    /// Whether times of different hosts in one file can be compared.
    pub(crate) fn promises_global_clock(self) -> bool {
        self == Self::Otf2
    }

    pub(crate) fn has_counts_only(self) -> bool {
        matches!(self, Self::TimemoryJson | Self::TimemoryText | Self::PerfJson)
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

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Serialize for Format {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_table_is_in_the_order_of_the_enum() {
        assert!(super::WORDS.iter().enumerate().all(|(i, (format, _))| *format as usize == i));
    }
}
