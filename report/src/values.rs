//! Compound values that causes carry.

use std::fmt;

use serde::{Deserialize, Serialize};
use tracewitness_trace::{Totals, time};

use crate::words::{counted, duration, name};

/// A process whose events lie where they do not belong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Intruder {
    /// Another rank of the run.
    Rank(u32),
    /// A process without a ledger, and its pid if the file has one.
    Process(Option<u64>),
}

impl fmt::Display for Intruder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rank(rank) => write!(f, "rank {rank}"),
            Self::Process(Some(pid)) => write!(f, "process {pid}, which has no ledger"),
            Self::Process(None) => f.write_str("a process that has no ledger"),
        }
    }
}

/// The messages from one rank to another with one tag.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the fields are MPI's words")]
pub struct Imbalance {
    pub from: u32,
    pub to: u32,
    pub tag: i64,
    pub sent: u64,
    pub received: u64,
}

impl fmt::Display for Imbalance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { from, to, tag, sent, received } = self;
        write!(f, "rank {from} to {to}, tag {tag}: {sent} sent, {received} received")
    }
}

/// A name on which two outputs of one process differ; in their times, if not in their counts.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CountPair {
    /// The events' name.
    pub name: String,
    /// How many the blamed output has.
    pub here: u64,
    /// How many the other has.
    pub there: u64,
}

impl fmt::Display for CountPair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.here == self.there {
            write!(f, "{} has other times", name(&self.name))
        } else {
            write!(f, "{} {} here and {} there", self.here, name(&self.name), self.there)
        }
    }
}

/// A planted function's part of the time and of the samples, in per cent.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SampleShare {
    /// The function.
    pub name: String,
    /// Its part of the planted time.
    pub expected: u8,
    /// Its part of the samples.
    pub actual: u8,
}

impl fmt::Display for SampleShare {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} has {}% of them and took {}%", name(&self.name), self.actual, self.expected)
    }
}

/// A row of statistics, beside what the events add up to.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StatisticRow {
    /// The row's name.
    pub name: String,
    /// What it says.
    pub actual: Totals,
    /// What the events say.
    pub expected: Totals,
}

impl fmt::Display for StatisticRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { actual, expected, .. }, name) = (self, name(&self.name));
        if actual.calls != expected.calls {
            write!(f, "{name} has {} for {}", counted(actual.calls, "call"), expected.calls)
        } else if actual.total_ns != expected.total_ns {
            let off = duration(time(actual.total_ns.abs_diff(expected.total_ns)));
            let side = if actual.total_ns > expected.total_ns { "more" } else { "less" };
            write!(
                f,
                "{name} has a total of {off} {side} than {}",
                duration(time(expected.total_ns))
            )
        } else {
            write!(f, "{name} has another shortest or longest call")
        }
    }
}

/// A counter's value for one run of a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CounterValue {
    /// The kernel's name.
    pub kernel: String,
    /// What the file says.
    pub actual: u64,
    /// What follows from the launch, if more than that it is not 0.
    pub expected: Option<u64>,
}

impl fmt::Display for CounterValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} has {}", name(&self.kernel), self.actual)?;
        self.expected.map_or(Ok(()), |expected| write!(f, " instead of {expected}"))
    }
}
