//! Every cause that a finding can have, each with its values, its kind, its words and its advice.

#![expect(missing_docs, reason = "each variant is explained by the words attached to it")]

use enum_assoc::Assoc;
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};
use tracewitness_ledger::Layer;
use tracewitness_trace::{DamageKind, Format, Harm, Time};

use crate::kind::Kind;
use crate::kind::Severity;
use crate::property::Property;
use crate::sentence::{Sentence, calls, extra, in_rank, rank, whole};
use crate::values::{CountPair, CounterValue, Imbalance, Intruder, SampleShare, StatisticRow};
use crate::words::{counted, duration, list, name, some_of};

const RUN_IT_ALONE: &str =
    "read the job's output, and run it without the profiler to see which of them fails";
const RUN_IT_AGAIN: &str = "the profiler is not at fault: run the workload again";
const READ_THE_LOG: &str = "check the profiler's options and its output path, and read its log";
const OWN_OUTPUT: &str =
    "give each rank its own output: put the rank in the output path, as rocprofv3's %rank% does";
const REPORT_IT: &str =
    "report it to the profiler's developers; `launch bundle` packs the evidence";
const LOSES_NOTHING: &str = "nothing is lost; other tools may still reject the file";
const NO_STATISTICS: &str =
    "do not trust this trace's message statistics; report it with `launch bundle`";
const NO_TIMES: &str = "do not trust this trace's times; report it with `launch bundle`";
const NO_CALL_TREES: &str =
    "do not trust this trace's call trees or order; report it with `launch bundle`";
const NO_COMMON_CLOCK: &str = "do not compare times between ranks in this trace; turn on the profiler's clock synchronisation if it has one";
const NO_HOT_SPOTS: &str = "check the sampler's clock and its stack unwinding; else do not trust its hot spots, and report it with `launch bundle`";
const NO_DEVICE_ROWS: &str =
    "do not trust this trace's rows of streams and devices; report it with `launch bundle`";
const NO_LINKS: &str =
    "do not trust which call launched what in this trace; report it with `launch bundle`";
const NO_SHAPES: &str =
    "do not trust this trace's sizes of kernels, or its occupancy; report it with `launch bundle`";
const NO_TOTALS: &str =
    "work the statistics out from the events instead; report it with `launch bundle`";
const WHICH_WRITER: &str = "one of the two writers is wrong; a run with a ledger shows which";

/// Why something is wrong. A variant's name in kebab case is the `cause` in the JSON and in
/// profiler files, and is a promise. `count` is the number of events concerned.
#[derive(
    Clone, Debug, PartialEq, Eq, Hash, Assoc, IntoStaticStr, VariantNames, Serialize, Deserialize,
)]
#[func(pub fn kind(&self) -> Kind)]
#[func(pub fn severity(&self) -> Severity { Severity::Error })]
#[func(pub(crate) fn says(&self, count: u64) -> Sentence)]
#[func(pub fn advice(&self) -> &str)]
#[strum(serialize_all = "kebab-case")]
#[serde(tag = "cause", content = "values", rename_all = "kebab-case")]
pub enum Cause {
    // The workload and its ledgers.
    #[assoc(kind = Kind::Incomplete, advice = RUN_IT_ALONE)]
    #[assoc(says = whole("a ledger is empty: its process died at once, or the disk was full"))]
    LedgerEmpty,

    #[assoc(kind = Kind::Incomplete)]
    #[assoc(says = whole(format!("{} {} of {_size} left no ledger in this run",
        if *_absent == 1 { "rank" } else { "ranks" }, some_of(_first, (*_absent).into(), ", "))))]
    #[assoc(
        advice = "read the job's output: a rank may have died at its start, or written its ledger on another host"
    )]
    LedgerAbsent { first: Vec<u32>, absent: u32, size: u32 },

    #[assoc(kind = Kind::Incomplete, says = rank("left no ledger in this run: this one is an earlier run's"))]
    #[assoc(advice = "read the job's output: the rank may have died at its start")]
    LedgerStale,

    #[assoc(kind = Kind::Malformed, advice = RUN_IT_AGAIN)]
    #[assoc(says = whole(format!("a ledger cannot be read: {_error}")))]
    LedgerUnreadable { error: String },

    #[assoc(kind = Kind::Malformed, advice = RUN_IT_AGAIN)]
    #[assoc(says = in_rank(format!("the ledger has {}: {_first}", counted(count, "unusable line"))))]
    LedgerDamaged { first: String },

    #[assoc(kind = Kind::Incomplete, advice = RUN_IT_ALONE)]
    #[assoc(says = rank(format!("did not finish: its ledger stops {}, {} into the run",
        _phase.as_ref().map_or("before its first phase".into(), |phase| format!("in phase {phase:?}")),
        duration(*_after_ns))))]
    Unfinished { phase: Option<String>, after_ns: Time },

    /// Only `launch` sees how a job ended.
    #[assoc(kind = Kind::Incomplete, says = whole(format!("the job crashed: {_ending}")), advice = RUN_IT_ALONE)]
    Crash { ending: String },

    /// Only `launch` sees how a job ended.
    #[assoc(kind = Kind::Incomplete, says = whole("the job did not end in time"), advice = RUN_IT_ALONE)]
    Hang,

    #[assoc(kind = Kind::WrongResult)]
    #[assoc(says = rank(format!("computed a wrong result: {_message}").trim_end_matches(": ")))]
    #[assoc(
        advice = "run it without the profiler: if the result is then right, the profiler corrupts it"
    )]
    WrongResult { message: String },

    // Outputs that are absent.
    #[assoc(kind = Kind::NoTrace, says = whole("no trace was found in the given paths"), advice = READ_THE_LOG)]
    NoTraceFound,

    /// `hint` comes from the profiler's data.
    #[assoc(kind = Kind::NoTrace, says = rank("has no trace"))]
    #[assoc(advice = _hint.as_deref().unwrap_or("give the profiler a tracing option and read its log; if it wrote elsewhere, add that path"))]
    NoOutput { hint: Option<String> },

    #[assoc(kind = Kind::NoTrace, says = rank("has no trace, as it did not finish"))]
    #[assoc(advice = "a profiler writes at exit, so find out first why the rank did not finish")]
    NoOutputUnfinished,

    #[assoc(kind = Kind::NoTrace, says = rank("has no trace, and saw no profiler"))]
    #[assoc(advice = "start the workload under one, as in `mpirun -np 2 rocprofv3 -- WORKLOAD`")]
    NotProfiled,

    #[assoc(kind = Kind::NoTrace, says = rank("has no trace in a format that is not ignored"))]
    #[assoc(advice = "ignore fewer formats")]
    AllIgnored,

    #[assoc(kind = Kind::NoTrace)]
    #[assoc(says = rank("has no trace; the one in its directory is from another run, or its times are far off"))]
    #[assoc(advice = "if that file is this run's, check the profiler's clock and unit")]
    StaleOutput,

    #[assoc(kind = Kind::NoTrace, advice = OWN_OUTPUT)]
    #[assoc(says = rank(format!("has no trace: several ranks wrote one file, and rank {_survivor}'s survived")))]
    Overwritten { survivor: u32 },

    #[assoc(kind = Kind::NoTrace, says = rank("has no trace among the numbered files of the other ranks"))]
    #[assoc(
        advice = "it may have written under another rank's number, and been overwritten; give each rank its own directory"
    )]
    NoOutputByItsNumber,

    #[assoc(kind = Kind::NoTrace)]
    #[assoc(says = rank(format!("has no {_format} output, though the profiler was asked for it")))]
    #[assoc(
        advice = "read the profiler's log; if the file was removed on purpose, name its format in --ignore"
    )]
    FormatAbsent { format: Format },

    /// While another format holds the rank's events, nothing is lost.
    #[assoc(kind = Kind::NoTrace, advice = READ_THE_LOG)]
    #[assoc(severity = if *_events_lost { Severity::Error } else { Severity::Warning })]
    #[assoc(says = rank(format!("has no {_format} output, though rank {_other_rank} has")))]
    FormatOnlyElsewhere { format: Format, other_rank: u32, events_lost: bool },

    #[assoc(kind = Kind::NoTrace, advice = _hint.as_deref().unwrap_or(READ_THE_LOG))]
    #[assoc(says = in_rank(match count {
        0 => format!("the trace has nothing of the {_layer} layer"),
        _ => format!("the trace has nothing of the {_layer} layer; the ledger has {}", counted(count, "event")),
    }))]
    LayerAbsent { layer: Layer, hint: Option<String> },

    #[assoc(kind = Kind::NoTrace, says = in_rank(format!("the {_layer} layer is expected, but no trace can have it")))]
    #[assoc(
        advice = "check that the workload uses that layer, and have the profiler write a format that carries it"
    )]
    LayerNotCarried { layer: Layer },

    #[assoc(kind = Kind::NoTrace, severity = Severity::Warning, says = whole("the trace holds no event"))]
    #[assoc(advice = "check the profiler's tracing options")]
    EmptyTrace,

    #[assoc(kind = Kind::NoTrace, says = whole("the profiler was tracing, and recorded nothing"))]
    #[assoc(
        advice = "check that it was asked for a layer that the program uses, and that it sees the program's binding of it, such as mpi_f08"
    )]
    NothingRecorded,

    #[assoc(kind = Kind::NoTrace, says = rank("is not in the merged trace"))]
    #[assoc(
        advice = "use the ranks' own files, and read what the profiler's log says of the merge"
    )]
    NotMerged,

    // Outputs of the wrong process.
    #[assoc(kind = Kind::WrongProcess, says = extra("are another rank's"), advice = OWN_OUTPUT)]
    ForeignEvents,

    #[assoc(kind = Kind::WrongProcess, advice = OWN_OUTPUT)]
    #[assoc(says = in_rank(format!("its output also holds {} of {_other}", counted(count, "event"))))]
    SharedOutput { other: Intruder },

    #[assoc(kind = Kind::WrongProcess, advice = OWN_OUTPUT)]
    #[assoc(says = in_rank(format!("its directory holds the output of {_other}")))]
    WrongDirectory { other: Intruder },

    #[assoc(kind = Kind::WrongProcess, says = in_rank(format!("its output goes under rank {_actual}")))]
    #[assoc(
        advice = "do not trust which rank is which, and give each its own directory so that none is overwritten"
    )]
    WrongRank { actual: u64 },

    #[assoc(kind = Kind::WrongProcess, says = in_rank("its output holds the process twice"), advice = REPORT_IT)]
    ProcessTwice,

    #[assoc(kind = Kind::WrongProcess)]
    #[assoc(says = in_rank(format!("the output of a forked child repeats its parent's earlier events, or has its parent's ids: {} of process {}",
        counted(count, "event"), list(_children))))]
    #[assoc(
        advice = "the profiler does not start afresh after fork; do not trust the children's files, and report it with `launch bundle`"
    )]
    InheritedFromParent { children: Vec<u64> },

    // Events that are missing.
    #[assoc(kind = Kind::Missing, says = calls("missing"))]
    #[assoc(advice = "remove any filter; if events are still lost, report it with `launch bundle`")]
    Lost,

    #[assoc(kind = Kind::Missing, says = calls("missing, in one gap"))]
    #[assoc(
        advice = "check that collection was not paused or delayed, and that the profiler sees the calls that shared libraries make"
    )]
    Gap,

    #[assoc(kind = Kind::Missing, says = calls("missing, as the trace stops early"))]
    #[assoc(advice = "try larger buffers, and check that the profiler had time to finish writing")]
    StopsEarly,

    #[assoc(kind = Kind::Missing, advice = "try larger buffers")]
    #[assoc(says = match count {
        0 => whole("events are missing: the file says that its buffer was full and dropped data"),
        _ => calls("missing, and the file says that its buffer was full and dropped data"),
    })]
    BufferFull,

    #[assoc(kind = Kind::Missing, says = calls("missing, with all of their thread"))]
    #[assoc(
        advice = "check that the profiler follows every thread; else report it with `launch bundle`"
    )]
    ThreadLost,

    #[assoc(kind = Kind::Missing, says = calls("missing, as none is ever recorded"))]
    #[assoc(
        advice = "the profiler does not see this call, or this binding of it; if that is by design, list it under [[unrecorded]] in its data file"
    )]
    NeverRecorded,

    #[assoc(kind = Kind::Missing, says = calls(format!("recorded as {}", name(_actual))), advice = REPORT_IT)]
    Misnamed { actual: String },

    #[assoc(kind = Kind::Missing, severity = Severity::Warning)]
    #[assoc(says = calls(format!("matched by their times alone, as the trace calls them {}", name(_actual))))]
    #[assoc(
        advice = "if that is the profiler's name for them, add an [[alias]] with that `trace` name and this `ledger` name to its data file"
    )]
    OtherName { actual: String },

    #[assoc(kind = Kind::Missing, advice = "a call that sends or receives is lost or lacks its record; a run with a ledger shows which")]
    #[assoc(says = whole(format!("{} with only one end in the trace: {}",
        counted(count, "message"), some_of(_first, *_channels, "; "))))]
    UnpairedMessages { first: Vec<Imbalance>, channels: u64 },

    #[assoc(kind = Kind::Missing, advice = "a rank's trace has lost calls; a run with a ledger shows which")]
    #[assoc(says = rank(format!("has {_actual} {} on the world, and rank {_other_rank} has {_expected}", name(_call))))]
    UnevenCollectives { call: String, actual: u64, expected: u64, other_rank: u32 },

    #[assoc(kind = match _first.first() {
        Some(pair) if pair.here < pair.there => Kind::Missing,
        Some(pair) if pair.here > pair.there => Kind::Surplus,
        _ => Kind::Time,
    })]
    #[assoc(says = whole(format!("it disagrees with {_other} of the same process: {}", some_of(_first, *_names, "; "))))]
    #[assoc(advice = WHICH_WRITER)]
    FormatsDisagree { other: String, first: Vec<CountPair>, names: u64 },

    // Events that are surplus.
    #[assoc(kind = Kind::Surplus, says = extra(""))]
    #[assoc(
        advice = "check that only one tool or back end records these calls; else report it with `launch bundle`"
    )]
    ExtraEvents,

    // Events that are wrong.
    #[assoc(kind = Kind::WrongThread, says = calls("on the wrong thread"))]
    #[assoc(advice = "do not trust this trace's per-thread views; report it with `launch bundle`")]
    OtherThread,

    #[assoc(kind = Kind::WrongArgument, says = calls("with a wrong argument"), advice = NO_STATISTICS)]
    WrongValue { field: Property },

    #[assoc(kind = Kind::WrongArgument, says = calls("with no arguments"), advice = NO_STATISTICS)]
    NoArguments,

    #[assoc(kind = Kind::WrongArgument, says = calls("on the wrong communicator"), advice = NO_STATISTICS)]
    WrongCommunicator,

    #[assoc(kind = Kind::WrongArgument, says = calls("on the wrong communicator"), advice = NO_STATISTICS)]
    TakenForWorld,

    #[assoc(kind = Kind::WrongArgument, says = calls(format!("with the wrong direction, {_actual}")))]
    #[assoc(
        advice = "do not trust this trace's directions of copies; report it with `launch bundle`"
    )]
    WrongDirection { actual: String },

    #[assoc(kind = Kind::Time, says = calls("with an impossible time"), advice = NO_TIMES)]
    ImpossibleTime,

    #[assoc(kind = Kind::Time, says = calls("shorter than the work inside"), advice = NO_TIMES)]
    TooShort,

    #[assoc(kind = Kind::Time, says = calls("longer than the work inside"), advice = NO_TIMES)]
    TooLong,

    #[assoc(kind = Kind::Time, says = calls("over too early"), advice = NO_TIMES)]
    EndsTooEarly,

    #[assoc(kind = Kind::Time, says = calls("have no duration"), advice = NO_TIMES)]
    NoDuration,

    #[assoc(kind = Kind::Time)]
    #[assoc(says = in_rank(format!("every event is about {} too {}, so the trace is on another clock",
        duration(_early_ns.saturating_abs()), if *_early_ns > 0 { "early" } else { "late" })))]
    #[assoc(advice = "check the profiler's clock option, and the `clock` in its data file")]
    OtherClock { early_ns: Time },

    #[assoc(kind = Kind::Time, advice = NO_TIMES)]
    #[assoc(says = in_rank(format!("{} with an impossible time; the first, {}, ends {} before it starts",
        counted(count, "event"), name(_first), duration(*_by_ns))))]
    EndsBeforeStart { first: String, by_ns: Time },

    #[assoc(kind = Kind::Time, advice = NO_TIMES)]
    #[assoc(says = in_rank(format!("{} with an impossible time; the first, {} at {_at_ns} ns, is no later than the machine's boot",
        counted(count, "event"), name(_first))))]
    BeforeBoot { first: String, at_ns: Time },

    /// In a container every run has the same pids, so this proves no fault.
    #[assoc(kind = Kind::Time, severity = Severity::Warning)]
    #[assoc(says = whole(format!("it has the pid of {_other}, but is from another time, so the two were not compared")))]
    #[assoc(advice = "if both are of one run, one has a wrong clock or unit")]
    FormatsApart { other: String },

    #[assoc(kind = Kind::Malformed, says = calls("without an end"), advice = REPORT_IT)]
    NeverEnds,

    #[assoc(kind = Kind::Malformed, severity = Severity::Warning, advice = LOSES_NOTHING)]
    #[assoc(says = in_rank(format!("{} left open; the first is {}", counted(count, "region"), name(_first))))]
    LeftOpen { first: String },

    #[assoc(kind = Kind::Nesting, says = calls("out of order"), advice = NO_CALL_TREES)]
    OutOfOrder,

    #[assoc(kind = Kind::Nesting, says = calls("wrongly nested"), advice = NO_CALL_TREES)]
    WronglyNested,

    #[assoc(kind = Kind::Nesting)]
    #[assoc(says = in_rank(format!("{} overlap on one track, so a viewer draws them with each other's ends; the first is {}",
        counted(count, "range"), name(_first))))]
    #[assoc(
        advice = "read these ranges' lengths from another format; report it with `launch bundle`"
    )]
    CrossedRanges { first: String },

    // Kernels and copies.
    #[assoc(kind = Kind::WrongThread, says = calls("on the wrong stream"), advice = NO_DEVICE_ROWS)]
    OtherStream,

    #[assoc(kind = Kind::WrongThread, says = calls("on the wrong device"), advice = NO_DEVICE_ROWS)]
    OtherDevice,

    #[assoc(kind = Kind::WrongThread, says = calls("on a device that is not among the file's GPUs"))]
    #[assoc(advice = NO_DEVICE_ROWS)]
    NoSuchDevice,

    #[assoc(kind = Kind::Time, says = calls("beside other work of the same stream"), advice = NO_TIMES)]
    OverlapOnStream,

    #[assoc(kind = Kind::Time, says = calls("earlier than the launch"))]
    #[assoc(
        advice = "the device's clock is not lined up with the host's: do not trust launch latencies, and report it with `launch bundle`"
    )]
    BeforeLaunch,

    #[assoc(kind = Kind::WrongArgument, says = calls("linked to no launch call"), advice = NO_LINKS)]
    NoLaunchCall,

    #[assoc(kind = Kind::WrongArgument, says = calls("linked to the wrong call"), advice = NO_LINKS)]
    WrongLaunchCall,

    #[assoc(kind = Kind::WrongArgument, says = calls("with an impossible size"), advice = NO_SHAPES)]
    ImpossibleShape,

    #[assoc(kind = Kind::WrongArgument, says = calls("with the wrong size"), advice = NO_SHAPES)]
    WrongShape,

    // What a profiler works out.
    #[assoc(kind = Kind::Statistics, advice = NO_TOTALS)]
    #[assoc(says = in_rank(format!("{_table} contradicts the events: {}", some_of(_first, count, "; "))))]
    WrongStatistics { table: String, first: Vec<StatisticRow> },

    #[assoc(kind = Kind::Statistics, advice = NO_TOTALS)]
    #[assoc(says = in_rank(format!("the profile gives {} {} in all, but they took at {} {}",
        counted(count, &format!("{} call", name(_call))), duration(*_actual_ns),
        if _actual_ns > _bound_ns { "most" } else { "least" }, duration(*_bound_ns))))]
    WrongTotal { call: String, actual_ns: Time, bound_ns: Time },

    #[assoc(kind = Kind::Statistics)]
    #[assoc(says = in_rank(format!("{} of {} cannot be: {}", counted(count, "value"), name(_counter), some_of(_first, count, "; "))))]
    #[assoc(
        advice = "check that no other process used the GPU; else do not trust its counters, and report it with `launch bundle`"
    )]
    WrongCounter { counter: String, first: Vec<CounterValue> },

    // The clocks of several ranks.
    #[assoc(kind = Kind::ClockSkew, advice = NO_COMMON_CLOCK)]
    #[assoc(says = whole(format!("the clock of rank {_behind} is {} behind that of rank {_ahead} in one trace, though both ran on {_host}",
        duration(*_gap_ns))))]
    RanksOffset { behind: u32, ahead: u32, gap_ns: Time, tolerance_ns: Time, host: String },

    #[assoc(kind = Kind::ClockSkew, advice = NO_COMMON_CLOCK)]
    #[assoc(says = whole(format!("{} received before being sent, by up to {} from rank {_from} to rank {_to}",
        counted(count, "message"), duration(*_lead_ns))))]
    ReceivedBeforeSent { from: u32, to: u32, lead_ns: Time },

    // Samples.
    #[assoc(kind = Kind::Sampling, advice = "sample more often or run for longer, and keep the program's symbols")]
    #[assoc(says = in_rank(format!("the planted functions, which ran for {}, have {}; a verdict needs {_needed}",
        duration(*_planted_ns), counted(count, "sample"))))]
    TooFewSamples { planted_ns: Time, needed: u64 },

    #[assoc(kind = Kind::Sampling, advice = "the sampler drops or misnames the innermost frame, unless the program was stripped; do not trust its hot spots")]
    #[assoc(says = in_rank(format!("only {count} of at least {_samples} samples are in the planted functions, which ran for {}",
        duration(*_planted_ns))))]
    SamplesElsewhere { samples: u64, planted_ns: Time },

    #[assoc(kind = Kind::Sampling, advice = NO_HOT_SPOTS)]
    #[assoc(says = in_rank(format!("{count} of {_samples} samples repeat the thread and time of another")))]
    SamplesRepeated { samples: u64 },

    #[assoc(kind = Kind::Sampling, advice = NO_HOT_SPOTS)]
    #[assoc(says = in_rank(format!("{count} samples do not match where the time went: {}", some_of(_first, *_functions, "; "))))]
    WrongSampleShares { first: Vec<SampleShare>, functions: u64 },

    // Rules files and explicit expectations.
    #[assoc(kind = Kind::Rule, says = in_rank(_failure), advice = "compare the expectation with `checker summary` of the same file")]
    RuleFailed { failure: String },

    #[assoc(kind = Kind::Rule, severity = Severity::Warning)]
    #[assoc(says = whole(format!("the key {} is unknown, and has no effect", name(_key))))]
    #[assoc(advice = "correct its spelling, or start it with _ if it is a comment")]
    UnknownRuleKey { key: String },

    #[assoc(kind = Kind::Rule, says = whole("--rules needs a rocpd database, and there is none"))]
    #[assoc(advice = "have the profiler write rocpd too")]
    NoDatabase,

    /// A stored finding whose cause this release does not know: the first release wrote none, and
    /// a later one may have more.
    #[assoc(kind = *_kind, severity = *_severity, says = whole(_message), advice = _advice)]
    Unstated { kind: Kind, severity: Severity, message: String, advice: String },

    /// The file breaks its format. Each kind of damage is a cause by its own name.
    #[assoc(kind = Kind::Malformed, says = whole(_0.to_string()))]
    #[assoc(severity = if _0.harm() == Harm::None { Severity::Warning } else { Severity::Error })]
    #[assoc(advice = _0.advice().unwrap_or(match _0.harm() {
        Harm::None => LOSES_NOTHING,
        _ => "if the file was copied, copy it again; else report it with `launch bundle`",
    }))]
    #[serde(untagged)]
    Damaged(DamageKind),
}

impl Cause {
    /// Its word in the JSON and in profiler files.
    pub fn word(&self) -> &'static str {
        match self {
            Self::Damaged(kind) => kind.into(),
            other => other.into(),
        }
    }

    /// The words of all causes that a run can have.
    pub fn words() -> impl Iterator<Item = &'static str> {
        let own = Self::VARIANTS.iter().filter(|word| !["unstated", "damaged"].contains(word));
        own.chain(DamageKind::VARIANTS).copied()
    }
}
