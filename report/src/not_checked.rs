//! What a verdict says nothing about, and why.

#![expect(missing_docs, reason = "each variant is explained by the words attached to it")]

use std::fmt;
use std::path::Path;

use enum_assoc::Assoc;
use serde::{Deserialize, Serialize};
use tracewitness_ledger::Layer;
use tracewitness_trace::{Format, Time};

use crate::property::Property;
use crate::words::{counted, duration};

/// Why something was not checked. A variant's name in kebab case is the `cause` in the JSON.
///
/// `is_exclusion` says whether the profiler's data is what excuses it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Assoc, Serialize, Deserialize)]
#[func(fn text(&self) -> String)]
#[func(pub fn is_exclusion(&self) -> bool { false })]
#[serde(tag = "cause", content = "values", rename_all = "kebab-case")]
pub enum Reason {
    // Why there is no verdict.
    #[assoc(text = "nothing could be compared: no trace holds an event that a ledger witnesses; have the profiler trace a layer that the workload uses, or pass --expect none".into())]
    NothingCompared,

    #[assoc(text = format!("the trace has nothing of the {_layer} layer, and nothing says whether the profiler was asked for it; name the layers that it was asked for in --expect, or pass --expect none"))]
    LayerInDoubt { layer: Layer },

    #[assoc(text = format!("{_profiler} sees only calls through the PLT, and this workload was built without one; build it with `make`, or your own program without -fno-plt"))]
    NoPlt { profiler: String },

    #[assoc(text = format!("it is {_what}, which the checker does not read"))]
    UnreadFormat { what: String },

    #[assoc(text = format!("nothing was recorded in the ledger: {_why}"))]
    LedgerEmpty { why: String },

    // Runs and files.
    #[assoc(text = "completeness was not checked: there is no ledger to say what really happened".into())]
    NoLedger,

    #[assoc(text = "its ledger cannot be read".into())]
    LedgerUnreadable,

    #[assoc(text = format!("all after {} into the run, where its ledger was stopped: {_why}", duration(*_after_ns)))]
    LedgerStopped { after_ns: Time, why: String },

    #[assoc(text = format!("{} of {_what}, which this release does not know", counted(*_lines, "line")))]
    UnknownLedgerLines { what: String, lines: u64 },

    #[assoc(text = format!("only {_given} of {_size} ranks were given"))]
    OtherRanks { given: u32, size: u32 },

    #[assoc(text = format!("rank {_rank}: no trace holds an event that it witnesses"))]
    RankNotCompared { rank: u32 },

    #[assoc(text = "it is left over from an earlier run".into())]
    EarlierRun,

    #[assoc(text = "it is the output of an earlier run, or of another process".into())]
    OtherRun,

    #[assoc(text = "nothing in it says whose output it is".into())]
    OwnerUnknown,

    #[assoc(text = "whether it is this run's: nothing in it says so, and only its place and its age suggest it".into())]
    OwnerPresumed,

    #[assoc(text = format!("{} has no ledger", _pid.map_or("a process".into(), |pid| format!("process {pid}"))))]
    ProcessWithoutLedger { pid: Option<u64> },

    #[assoc(text = format!("--ignore {_format}"))]
    Ignored { format: Format },

    #[assoc(text = "its name is like a trace's, but it is none".into())]
    NotATrace,

    #[assoc(text = format!("the checker does not read its {_part}"))]
    UnreadPart { part: String },

    #[assoc(text = "it merges files that are checked on their own".into())]
    MergedCopy,

    #[assoc(text = "the profile sums all ranks".into())]
    SumsRanks,

    #[assoc(text = "it holds samples or statistics, not calls".into())]
    Statistics,

    #[assoc(text = "the sampler adds its frames to this profile's counts of calls".into(), is_exclusion = true)]
    MixedWithSamples,

    #[assoc(text = format!("the version of {_profiler} is not known, so the rules and defects of every version apply; --profiler-version gives it"))]
    VersionUnknown { profiler: String },

    #[assoc(text = format!("{_profiler} {_version} has not been tried{}",
        if _rules == _version { String::new() } else { format!(", and gets the rules of {_rules}") }))]
    VersionUntried { profiler: String, version: String, rules: String },

    #[assoc(text = "clock skew shows only when the whole run's directory is verified".into())]
    SkewNeedsAllRanks,

    #[assoc(text = "clock skew between hosts, which shows only if a message seems to arrive before it was sent".into())]
    SkewAcrossHosts,

    #[assoc(text = format!("sends and receives were not paired in {_format}: that takes each rank once, with every message's peer"))]
    MessagesNotPaired { format: Format },

    #[assoc(text = "the planted time: this output has no samples".into())]
    NoSamples,

    #[assoc(text = "the times, threads and call stacks of samples".into())]
    OnlySampleShares,

    // Names and layers.
    #[assoc(text = "the ledger does not witness it".into())]
    Unwitnessed,

    #[assoc(text = format!("{_names} more names that the ledger does not witness"))]
    MoreUnwitnessed { names: u64 },

    #[assoc(is_exclusion = true)]
    #[assoc(text = format!("{_profiler} does not record it{}", _format.map(|format| format!(" in {format}")).unwrap_or_default()))]
    LayerNotRecorded { profiler: String, format: Option<Format> },

    #[assoc(text = "the profiler was not asked for it".into())]
    LayerNotAsked,

    #[assoc(text = "the trace has nothing of this layer".into())]
    LayerAbsent,

    /// `why` comes from the profiler's data.
    #[assoc(text = _why.clone(), is_exclusion = true)]
    Unrecorded { why: String },

    #[assoc(text = "the profiler does not record such calls, which neither move data nor synchronise".into())]
    LocalCall,

    #[assoc(text = "the profiler also emits such events itself".into(), is_exclusion = true)]
    SelfEmitted,

    #[assoc(text = "events beyond the ledger's were taken for the runtime's own".into(), is_exclusion = true)]
    RuntimesOwn,

    #[assoc(text = format!("the runtime may do it as a {_layer}, and the trace has none"), is_exclusion = true)]
    RecordedInLayer { layer: Layer },

    #[assoc(text = "a profile cannot tell this call from the ranges of the same name".into())]
    RangeOfSameName,

    // Properties.
    #[assoc(text = "it has counts only".into())]
    CountsOnly,

    #[assoc(text = "the profile cuts long or deeply nested labels, and the absent calls may be under those".into())]
    LabelsCut,

    #[assoc(text = "the ledger has no lower bound on its length".into())]
    NoLowerBound,

    #[assoc(text = "the trace has only a mark for it".into())]
    OnlyAMark,

    #[assoc(text = "the trace has no such value".into())]
    NotInTrace,

    #[assoc(text = "the ledger has no such value".into())]
    NotInLedger,

    #[assoc(text = "the trace's value differs, as it may for a wildcard, a receive that gets less than it posted, or a collective in place".into())]
    MayBeRight,

    #[assoc(text = "no event of it is in its place".into())]
    NoEventInPlace,

    #[assoc(text = "the trace's times are too wrong".into())]
    TimesTooWrong,

    #[assoc(text = "one event fits any clock offset".into())]
    ClockUnconstrained,

    #[assoc(text = "the ledger is not whole, so no event can be called surplus".into())]
    LedgerIncomplete,

    #[assoc(text = "the trace has another number of streams, and a runtime may merge them".into())]
    StreamsDiffer,

    #[assoc(text = "events are lost or misplaced, so their order says nothing new".into())]
    OrderUnknown,

    #[assoc(text = "only the order of kernels is compared, as the trace or the ledger lacks the program's streams".into())]
    OnlyStreamOrder,

    #[assoc(text = "the ledger has more streams than the checker compares".into())]
    TooManyStreams,

    #[assoc(text = "a runtime may run a graph on any streams".into())]
    InGraph,

    #[assoc(text = "the trace does not have the call that launched it".into())]
    NoLaunchCall,

    #[assoc(text = "the trace numbers devices in its own way, so it is only held to keeping them apart".into())]
    OtherDeviceNumbers,

    #[assoc(text = format!("the values of {_counter}, which do not follow from a kernel's launch"))]
    CounterValue { counter: String },

    #[assoc(text = "the size of a wave: the file does not list its GPUs, so each kernel may have 32 or 64".into())]
    WaveSizeUnknown,

    /// A stored entry whose cause this release does not know.
    #[assoc(text = _text.clone())]
    Unstated { text: String },
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text())
    }
}

/// Something that the verdict says nothing about.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct NotChecked {
    /// Why.
    pub reason: Reason,
    /// The rank, unless it concerns several.
    pub rank: Option<u32>,
    /// The file that it concerns.
    pub file: Option<String>,
    /// The layer that it concerns.
    pub layer: Option<Layer>,
    /// The name that it concerns.
    pub name: Option<String>,
    /// The properties that were skipped. None are listed if nothing of it was checked.
    pub properties: Vec<Property>,
}

impl NotChecked {
    /// An entry that has no place yet.
    pub fn new(reason: Reason) -> Self {
        Self { reason, rank: None, file: None, layer: None, name: None, properties: Vec::new() }
    }

    /// Gives it a rank and a file.
    #[must_use]
    pub fn at(self, rank: Option<u32>, file: &Path) -> Self {
        Self { rank, file: Some(file.display().to_string()), ..self }
    }

    /// Gives it a layer and a name.
    #[must_use]
    pub fn about(self, layer: Option<Layer>, name: Option<&str>) -> Self {
        Self { layer, name: name.map(str::to_owned), ..self }
    }
}

/// An entry in JSON.
#[derive(Serialize, Deserialize)]
struct Stored {
    rank: Option<u32>,
    file: Option<String>,
    layer: Option<Layer>,
    name: Option<String>,
    reason: String,
    #[serde(flatten)]
    cause: Option<Reason>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    properties: Vec<Property>,
}

impl From<NotChecked> for Stored {
    fn from(NotChecked { reason, rank, file, layer, name, properties }: NotChecked) -> Self {
        Self { rank, file, layer, name, reason: reason.text(), cause: Some(reason), properties }
    }
}

impl From<Stored> for NotChecked {
    fn from(Stored { rank, file, layer, name, reason, cause, properties }: Stored) -> Self {
        let reason = cause.unwrap_or(Reason::Unstated { text: reason });
        Self { reason, rank, file, layer, name, properties }
    }
}
